"""`wearline diagnose`, which needs no workspace."""

import pandas as pd
import pytest

from benchmarks.simulated_machines import Machine
from tests.plant import Plant, as_bytes

KNOWN = ["--sample-rate-hz", 12000, "--speed-rpm", 1750, "--bearing", "6205"]


@pytest.fixture
def shell(tmp_path):
    plant = Plant(tmp_path, "")
    (tmp_path / "wearline.toml").unlink()
    return plant


def machine(**options):
    return Machine(0, rate_hz=12000, seconds=2, speed_rpm=1770, bearing="6205", **options)


def saved(shell, name, content):
    (shell.folder / name).write_bytes(as_bytes(content))
    return shell.folder / name


def test_it_names_the_fault_with_its_evidence_and_the_next_check(shell):
    bad = saved(shell, "bad.npy", machine().add_defect("outer_race").signal)
    found, healthy = shell.ask("diagnose", bad, saved(shell, "good.npy", machine().signal), *KNOWN)
    assert (found["file"], found["speed_rpm"]) == (str(bad), pytest.approx(1770, abs=2))
    assert ([finding["fault"] for finding in found["findings"]], healthy["findings"]) == (["outer_race"], [])
    said = shell.do("diagnose", bad, *KNOWN)
    assert all(words in said for words in ("Outer race", "harmonics of 10", "high confidence", "Next:"))


def test_a_files_own_rate_unit_and_tachometer_are_used(shell):
    bad = machine(swing=0.03).add_defect("inner_race")
    columns = {"Time (s)": bad.times, "DE [m/s2]": 9.80665 * bad.signal, "Tacho [V]": bad.tachometer()}
    (found,) = shell.ask("diagnose", saved(shell, "a.csv", pd.DataFrame(columns)), "--bearing", "9,7.94,39.04")
    assert (found["speed_source"], found["findings"][0]["fault"]) == ("tachometer", "inner_race")
    (in_g,) = shell.ask("diagnose", saved(shell, "a.npy", bad.signal), *KNOWN, "--unit", "g")
    assert found["velocity_mm_s"] == pytest.approx(in_g["velocity_mm_s"], rel=1e-3)


def test_a_class_gives_the_zone_and_the_level_that_matters(shell):
    file = saved(shell, "a.npy", machine().add_tones({1: 4.5}).signal)
    results = [
        shell.ask("diagnose", file, *KNOWN, "--unit", "g", "--machine-class", name)[0]
        for name in ("group_2_rigid", "group_1_flexible")
    ]
    assert [(each["zone"], len(each["findings"])) for each in results] == [("D", 1), ("B", 0)]


def test_a_bad_file_is_named_and_the_others_are_still_diagnosed(shell):
    files = saved(shell, "cut.npy", as_bytes(machine().signal)[:999]), saved(shell, "good.npy", machine().signal)
    result = shell.command("diagnose", *files, *KNOWN)
    assert (result.status, "cut.npy" in result.err, "good.npy: nothing found" in result.out) == (1, True, True)
    assert "--sample-rate-hz" in shell.command("diagnose", files[1]).err


@pytest.mark.parametrize("option", [["--bearing", "9999"], ["--unit", "volts"], ["--machine-class", "big"]])
def test_a_wrong_option_is_refused(shell, option):
    result = shell.command("diagnose", saved(shell, "a.npy", machine().signal), *option)
    assert (result.status, option[1] in result.err) == (2, True)


def test_the_unit_of_times_that_state_none_is_said_or_can_be_given(shell):
    signal = machine().signal
    file = saved(shell, "a.csv", pd.DataFrame({"time": [n / 10 for n in range(len(signal))], "x": signal}))
    assert "taken to mean 10000 Hz" in shell.do("diagnose", file)
    assert "taken to mean" not in shell.do("diagnose", file, "--setting", "time_unit=ms")
    assert "nearest known one is 'time_unit'" in shell.command("diagnose", file, "--setting", "timeunit=ms").err


def test_a_refusal_that_names_a_setting_says_how_to_give_it(shell):
    file = saved(shell, "a.csv", as_bytes(pd.DataFrame({"a [m/s²]": machine().signal})).decode().encode("cp1252"))
    assert "--setting encoding=VALUE" in shell.command("diagnose", file, *KNOWN).err
    assert "Velocity" in shell.do("diagnose", file, *KNOWN, "--setting", "encoding=cp1252")
