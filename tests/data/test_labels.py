import numpy as np
import pandas as pd

from tests.plant import TABLE, WAVEFORM, rows, vibration
from wearline.data.labels import Span, join_labels, too_recent
from wearline.data.sheets import Records, read_record
from wearline.settings.reading import Reading


def labels(events, *, cases=(), given=None, margin=2, normal="n"):
    """Label hours 0 to 11 of one pump. Presumed health reads `.`, a suspect reading `?` and any other gap `-`."""
    records = Records()
    if events:
        text = "asset,time,event,end,label\n" + "\n".join(f"P1,{event}" for event in events)
        records.sheets["events"].append(read_record(text.encode(), "events.csv", Reading()))
    readings = pd.DataFrame(
        {"asset": "P1", "time": np.arange(12.0), "file": "a", "label": pd.Series(given or {}, range(12), "str")}
    )
    joined = join_labels(readings, records, cases, normal=normal, margin=margin, dated=False)
    return "".join(joined["label"].mask(joined["presumed"], ".").mask(joined["suspect"], "?").fillna("-"))


def test_a_fault_lasts_until_its_end_or_a_repair():
    assert labels(["5,fault,7,x"]) == "...??xxx...."
    assert labels(["5,fault,,x", "9,replacement,,"]) == "...??xxxx..."
    assert labels(["5,fault,10,x", "7,healthy,8,"]) == "...??xxnn..."
    assert labels(["5,fault,,x"]) == "...??xxxxxxx"


def test_a_failure_ends_a_faults_label_after_the_reading_at_its_moment():
    assert labels(["5,fault,,x", "8,failure,,"]) == "...??xxxx..."
    assert labels(["5,fault,10,x", "8,failure,,", "8,replacement,,"]) == "...??xxxx..."


def test_the_margin_before_a_failure_is_unlabelled():
    assert labels(["10,failure,,"], margin=3) == ".......????."
    assert labels(["10,failure,,"], margin=None) == "........???."


def test_nothing_is_presumed_without_events_or_a_healthy_label():
    assert labels([]) == "-" * 12
    assert labels(["5,fault,7,x"], normal=None) == "---??xxx----"


def test_a_given_label_beats_a_finding_which_beats_an_event():
    assert labels(["5,fault,7,x"], cases=[Span("P1", 6, 9, "y")], given={7: "z"}) == "...??xyzyy.."


def test_an_open_case_is_not_presumed_healthy():
    assert labels(["0,healthy,,"], cases=[Span("P1", 8, np.inf)]) == "........????"


def test_only_the_newest_presumed_labels_are_too_recent_to_learn_from():
    readings = pd.DataFrame({"asset": "P1", "time": np.arange(21.0), "presumed": np.arange(21) != 20})
    assert np.flatnonzero(too_recent(readings, margin=3, dated=False)).tolist() == [18, 19]
    assert np.flatnonzero(too_recent(readings, margin=None, dated=False)).tolist() == [17, 18, 19]


def test_a_late_or_corrected_label_needs_no_ingest(make_plant):
    plant = make_plant(WAVEFORM)
    plant.send("P1/a.npy", vibration(0))
    plant.do("ingest")
    plant.record("recordings.csv", "file,label\na.npy,inner\n")
    assert plant.readings()["label"].tolist() == ["inner"]
    plant.record("recordings-2.csv", "file,label\na.npy,outer\n")
    assert plant.readings()["label"].tolist() == ["outer"]


def test_an_unreadable_sheet_stops_training_but_not_ingest(make_plant):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows())
    plant.record("events.csv", "asset,time,event\nP1,5,exploded\n")
    result = plant.command("run")
    assert result.status == 1
    assert "events.csv" in result.err
    assert plant.status()["files"] == {"accepted": 1, "quarantined": 1}
    assert plant.versions() == []
