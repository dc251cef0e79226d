import pytest

from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.monitoring.evaluation import sort_violations
from wearline.monitoring.messages import format_violation


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"reason": "anomaly", "signal": "de_temp_degc", "value": 96.7, "expected": 50.0},
            "Unlike healthy: de temp 96.7 °C, expected 50 °C",
        ),
        (
            {
                "reason": "fault",
                "label": "cavitation",
                "signal": "flow",
                "value": 31.0,
                "expected": 50.0,
                "point": "nde",
                "is_provisional": True,
            },
            "At NDE: Signs of cavitation: flow 31, expected 50 (unproven model)",
        ),
        (
            {"reason": "rms", "signal": "x", "value": 0.5, "expected": 0.1, "unit": "g"},
            "RMS of channel x is 0.5 g, 5.0 times its baseline of 0.1 g",
        ),
    ],
)
def test_message_names_the_signal_its_value_and_the_expected_value(fields, expected):
    assert format_violation(IndicatorRow(**fields)) == expected


def test_diagnosis_precedes_a_stronger_anomaly_which_is_then_no_unknown_fault():
    rows = [
        IndicatorRow(reason=Reason.UNKNOWN_FAULT, status=Status.ALARM),
        IndicatorRow(reason=Reason.DIAGNOSIS, status=Status.WATCH),
    ]
    assert [row.reason for row in sort_violations(rows)] == [Reason.DIAGNOSIS, Reason.ANOMALY]
