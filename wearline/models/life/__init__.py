"""The `life` model, which estimates an asset's remaining useful life."""

from wearline.importing import deferred
from wearline.models.kind import Figure, ModelKind

LIFE = ModelKind(
    package=__name__,
    train=deferred(f"{__name__}.training:train"),
    needs="It needs readings with times, and failures in the events sheet or a failure level in the settings.",
    columns={
        "rul": "float64",
        "rul_low": "float64",
        "rul_high": "float64",
        "wearing": "boolean",
        "rul_note": "str",
        "rul_basis": "str",
        "rul_signal": "str",
        "rul_horizon": "float64",
    },
    state_columns=("rul", "rul_low", "rul_high", "wearing", "rul_note", "rul_basis", "rul_signal", "rul_horizon"),
    indicator=deferred(f"{__name__}.indicator:check_predictions"),
    measure=deferred(f"{__name__}.measuring:measure"),
    figures={
        "rmse": Figure("RMSE", "{:,.4g}"),
        "rmse_age_only": Figure("RMSE from age alone", "{:,.4g}"),
        "coverage": Figure("Ranges that held", "{:.0%}"),
        "low_held_share": Figure("Low ends that held", "{:.0%}"),
        "late_share": Figure("Estimates that were late", "{:.0%}"),
        "held_out_failures": Figure("Held-out failures", "{:,.0f}"),
    },
    headline=("rmse", "coverage"),
    rank=2,
    remembers=True,
    learns_wear=True,
)
