import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.readers import files
from wearline.errors import UsageError
from wearline.readers import suggest_settings
from wearline.settings.file import load_settings

SIGNAL = np.random.default_rng(0).normal(size=(3000, 2)).round(3)


@pytest.fixture
def suggest(tmp_path):
    def suggest(contents):
        folder = tmp_path / "Line 2"
        folder.mkdir()
        for name, content in contents.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        text = suggest_settings(folder)
        (tmp_path / "wearline.toml").write_text(text, encoding="utf-8")
        return tomllib.loads(text)["fleets"]["line_2"], text

    return suggest


def test_recordings_with_names_that_change_and_a_sheet_under_another_name(suggest, tmp_path):
    contents = {f"{n}.mat": files.mat5({f"X{n}_DE_time": SIGNAL[:, 0]}) for n in (105, 106)}
    fleet, text = suggest(contents | {"labels.csv": "file,label,sample_rate_hz\n105.mat,OK,12000\n", ".DS_Store": "x"})
    expected = {"channels": {"de_time": "x*_de_time"}, "normal": "ok", "exclude": ["labels.csv"]}
    assert fleet == {"kind": "waveform", "sample_rate_hz": 12000, **expected}
    assert "named recordings.csv" in text
    assert load_settings(tmp_path).fleets["line_2"].sample_rate_hz == 12000


def test_a_rate_that_no_file_states_is_never_guessed(suggest):
    recording = files.written(np.savetxt, SIGNAL, fmt="%g")
    fleet, text = suggest(
        {"acc_1.txt": recording, "acc_2.txt": recording, "temp_1.txt": "41.5\n41.25\n", "temp_2.txt": "4"}
    )
    assert (fleet["kind"], fleet["exclude"], "sample_rate_hz" in fleet) == ("waveform", ["temp_*.txt"], False)
    assert "FILL IN: the logger's sample rate" in text


@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx", "jsonl"])
def test_a_table(suggest, form):
    assert suggest({"a": files.TABLES[form]()})[0] == {"kind": "table", **files.ROLES, "normal": "normal"}


def test_a_historians_export_with_dates_that_leave_the_order_open(suggest):
    fleet, text = suggest({"a.csv": "Timestamp;TagName;Value;Unit\n01/02/2024;flow;1,5;l/s\n02/02/2024;flow;2,5;l/s\n"})
    assert (fleet["tag"], fleet["time"], "asset" in fleet, "date_order" in fleet) == (
        "tagname",
        "timestamp",
        False,
        False,
    )
    assert "# date_order" in text


def test_identifiers_are_ignored_and_odd_names_stay_text(suggest):
    frame = pd.DataFrame({'no "\\ x': range(30), "a": SIGNAL[:30, 0], "Fault": [0, 1] * 15})
    fleet, _ = suggest({"a.csv": frame.to_csv(index=False), "x\n[y].bin": b"\xff"})
    assert (fleet["ignore"], fleet["label"], fleet["normal"]) == (['no_"\\_x'], "fault", "0")


def test_files_that_cannot_be_read_say_which_setting_they_need(suggest):
    assert "set `encoding`" in suggest({"a.csv": "é,b\n1,2\n".encode("cp1252")})[1]


def test_a_folder_of_archives(suggest):
    with pytest.raises(UsageError, match="unpack them first"):
        suggest({"a.tar.xz": "x"})


@pytest.mark.parametrize(("day", "order"), [("01", None), ("28", "dmy")])
def test_the_order_of_dates_in_names_is_asked_for_unless_they_show_it(suggest, day, order):
    fleet, text = suggest({f"vib_{day}-03-2024_1200.mat": files.mat5({"x": SIGNAL[:, 0]})})
    assert fleet.get("date_order") == order
    assert 'date_order = "dmy"' in text


def test_a_code_that_denies_a_fault_is_not_taken_for_one(suggest):
    orders = "Equipment,Date Raised,Order Type\nP1,2025-01-03,Defect\nP1,2025-01-09,No fault found\n"
    fleet, text = suggest({"a.mat": files.mat5({"x": SIGNAL[:, 0], "fs": 1000}), "wo.csv": orders})
    assert fleet["work_orders"][0]["events"] == {"Defect": "fault"}
    assert any("FILL IN" in line and "No fault found" in line for line in text.splitlines())
