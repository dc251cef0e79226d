"""The `anomaly` model, which says how unlike healthy data a reading is."""

from wearline.importing import deferred
from wearline.models.kind import FALSE_ALARM_FIGURES, Figure, ModelKind

ANOMALY = ModelKind(
    package=__name__,
    train=deferred(f"{__name__}.training:train"),
    needs="It needs only healthy readings.",
    columns={
        "anomaly_score": "float64",
        "anomalous": "boolean",
        "unfamiliar": "boolean",
        "anomaly_why": "str",
        "anomaly_skipped": "str",
        "anomaly_shared": "str",
    },
    state_columns=("anomaly_score", "anomaly_skipped", "anomaly_shared"),
    reasons_column="anomaly_why",
    indicator=deferred(f"{__name__}.indicator:check_predictions"),
    measure=deferred(f"{__name__}.measuring:measure"),
    figures={
        "detection_rate": Figure("Faults or shifts caught", "{:.1%}"),
        **FALSE_ALARM_FIGURES,
    },
    headline=("detection_rate", "false_alarm_rate"),
    rank=3,
    remembers=True,
    compares_assets=True,
    get_refresh_key=deferred(f"{__name__}.schedule:get_refresh_key"),
    relabel=deferred(f"{__name__}.indicator:relabel"),
)
