import pandas as pd
import pytest

from tests.monitoring.bench import Bench
from tests.plant import TABLE, rows
from wearline.errors import UsageError
from wearline.monitoring import cases
from wearline.monitoring.findings import UnknownFinding


@pytest.fixture
def presuming(bench):
    """A fleet with events, so that its other readings are presumed healthy."""
    bench.record("events.csv", "asset,time,event\nP1,2000-01-01,replacement\n")
    return bench


def test_an_open_case_is_not_presumed_healthy_until_it_clears_by_itself(presuming):
    for story, labels in (("..FFF", "..???"), ("FF", "..?????"), (".....", "............")):
        presuming.follow(story)
        assert presuming.labels() == labels


@pytest.mark.parametrize("ending", ["replacement", "failure", "closed"])
def test_the_readings_of_a_case_that_nobody_explained_are_never_presumed_healthy(tmp_path, ending):
    bench = Bench(tmp_path, "margin = 0", clock="cycles")
    bench.record("events.csv", "asset,time,event\nP1,-1,replacement\n")
    bench.follow("..FFF.", start=0)
    if ending == "closed":
        cases.close(bench.fleet, 1, None, who="ana")
    else:
        bench.record("events-2.csv", f"asset,time,event\nP1,5.5,{ending}\n")
    bench.follow("......")
    assert bench.labels() == "..????......"


@pytest.mark.parametrize("repair", ["said", "in the sheet", "seen in the readings"])
def test_a_confirmed_fault_needs_attention_until_it_is_repaired(presuming, repair):
    bench = presuming
    bench.follow("FFF")
    cases.close(bench.fleet, 1, "cavitation", who="ana")
    bench.follow("..")
    assert (bench.state(), bench.reason()) == ("alarm", "Confirmed cavitation, not yet repaired")
    assert (bench.ask("cases", "list", "--all")[0]["awaiting_repair"], bench.labels()) == (True, "ccc??")
    assert "awaiting repair" in bench.do("cases")
    if repair == "said":
        bench.do("cases", "close", "pumps", 1, "--repaired")
    elif repair == "in the sheet":
        bench.record("events-2.csv", f"asset,time,event\nP1,{pd.Timestamp(bench.time(81.5), unit='s')},replacement\n")
    bench.follow("..." if repair == "seen in the readings" else ".")
    assert (bench.state(), bench.fleet_state().cases[0].finding) == ("healthy", "cavitation")
    assert "awaiting repair" not in bench.do("cases")


@pytest.mark.parametrize(
    ("typed", "finding"),
    [("Outer race fault", "outer_race"), ("No fault found", "normal"), ("seal-leak", "seal_leak"), ("Wear", "wear")],
)
def test_a_finding_is_read_as_the_known_one_that_is_meant(bench, typed, finding):
    bench.record("events.csv", "asset,time,event,label\nP2,2020-01-01 10:00,fault,seal leak\n")
    bench.follow("FFF")
    assert cases.close(bench.fleet, 1, typed, who="ana").finding == finding


def test_a_new_class_of_fault_needs_a_yes(bench):
    bench.follow("FFF")
    with pytest.raises(UnknownFinding, match="Its findings: healthy, outer_race"):
        cases.close(bench.fleet, 1, "soft foot", who="ana", new_finding=False)
    refused = bench.command("cases", "close", "pumps", 1, "--finding", "outer_rase")
    assert (refused.status, "Did you mean outer_race? Add --new" in refused.err) == (2, True)
    assert bench.cases() == [("alarm", "new")]
    assert "as outer_rase" in bench.do("cases", "close", "pumps", 1, "--finding", "outer_rase", "--new")


def test_neither_a_note_nor_a_stale_page_erases_a_finding(bench):
    bench.follow("FFF")
    (seen,) = bench.ask("cases")
    cases.close(bench.fleet, 1, "ball", who="ana", seen=seen["revision"])
    with pytest.raises(UsageError, match=r"has changed since you saw it \(closed, by ana\)"):
        cases.close(bench.fleet, 1, "healthy", who="bo", seen=seen["revision"])
    assert cases.close(bench.fleet, 1, "", who="bo", note="photo attached").finding == "ball"


def test_a_finding_labels_the_bad_readings_and_a_correction_wins(presuming):
    bench = presuming
    bench.follow("..FFF")
    bench.follow("F..")
    cases.close(bench.fleet, 1, "Inner Race", who="ana")
    assert bench.labels() == "..iiii??"
    case = cases.close(bench.fleet, 1, "healthy", who="bo", note="wrong pump")
    assert bench.labels() == "..hhhh??"
    assert [(entry["who"], entry["finding"]) for entry in case.log[1:]] == [("ana", "inner_race"), ("bo", "normal")]
    cases.close(bench.fleet, 1, "unknown", who="bo")
    assert bench.labels() == "..??????"


def test_a_closed_case_stays_closed_until_new_readings_are_bad(bench):
    bench.follow("FFF", start=70)
    cases.close(bench.fleet, 1, None, who="ana")
    assert bench.follow("FF", start=60) == [("alarm", "closed")]
    assert bench.follow("FF") == [("alarm", "closed")]
    assert bench.follow("F") == [("alarm", "closed"), ("alarm", "new")]


def test_what_cannot_be_done_is_refused(bench):
    bench.follow("FFF")
    with pytest.raises(UsageError, match="cannot be a finding"):
        cases.close(bench.fleet, 1, "unusual", who="ana")
    assert "has no case 7" in bench.command("cases", "acknowledge", "pumps", 7).err
    assert "Give a later day" in bench.command("cases", "shelve", "pumps", 1, "--until", "2020-01-01").err
    bench.do("cases", "close", "pumps", 1)
    assert bench.command("cases", "acknowledge", "pumps", 1).status == 2


def test_the_commands(bench):
    bench.follow("FFF")
    assert "Signs of cavitation" in bench.do("cases")
    bench.do("cases", "shelve", "pumps", 1, "--until", "2100-01-01")
    assert [case["status"] for case in bench.ask("cases")] == ["shelved"]
    bench.do("cases", "acknowledge", "pumps", 1, "--note", "on my way")
    assert "readings as cavitation" in bench.do("cases", "close", "pumps", 1, "--finding", "cavitation", "--repaired")
    assert bench.ask("cases", "list", "pumps") == []
    (case,) = bench.ask("cases", "list", "--all")
    assert [entry["action"].split()[0] for entry in case["log"]] == ["opened", "shelved", "acknowledged", "closed"]


def test_a_second_run_on_unchanged_files_changes_nothing(make_plant, receiver):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    opened, versions = plant.ask("cases"), plant.ask("models", "list", "pumps")
    assert {case["asset"] for case in opened if case["level"] == "alarm"} == {f"P{n}" for n in range(1, 24, 2)}
    plant.do("run")
    assert (plant.ask("cases"), plant.ask("models", "list", "pumps")) == (opened, versions)
    assert {alert["event"] for alert in receiver.alerts} == {"promotion"}
    assert receiver.beats == 2
