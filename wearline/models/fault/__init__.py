"""The `fault` model, which names the fault that a reading shows."""

from wearline.importing import deferred
from wearline.models.kind import FALSE_ALARM_FIGURES, Figure, ModelKind

FAULT = ModelKind(
    package=__name__,
    train=deferred(f"{__name__}.training:train"),
    needs="It needs labelled faults: from the files, the events sheet, or the findings of closed cases.",
    columns={"label": "str", "probability": "float64", "fault_probability": "float64", "why": "str"},
    state_columns=("label", "probability"),
    reasons_column="why",
    indicator=deferred(f"{__name__}.indicator:check_predictions"),
    measure=deferred(f"{__name__}.measuring:measure"),
    figures={
        "minority_gmean": Figure("Ga", "{:.3f}"),
        "champion_gmean": Figure("Ga of the version that served", "{:.3f}"),
        **FALSE_ALARM_FIGURES,
        "warning_time": Figure("Warning time", "{:,.3g}"),
    },
    headline=("minority_gmean", "false_alarm_rate"),
    rank=1,
)
