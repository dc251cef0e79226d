import pytest

from tests.plant import TABLE, WAVEFORM, Plant, as_bytes, rows, vibration


@pytest.fixture
def check(tmp_path):
    def check(settings, name, content, *options):
        plant = Plant(tmp_path / "workspace", settings)
        (tmp_path / name).write_bytes(as_bytes(content))
        (report,) = plant.ask("check", tmp_path / name, *options)
        assert f"would be {report['state']}" in plant.do("check", "pumps", tmp_path / name, *options)
        assert [path.name for path in plant.folder.rglob("*")] == ["wearline.toml"]
        return report

    return check


def test_a_recording_shows_its_facts_and_channels(check):
    signal = vibration(0)
    report = check(WAVEFORM, "2024-01-31_143000.npy", signal, "--sample-rate-hz", "4000")
    assert (report["state"], report["facts"]["time"]) == ("accepted", "2024-01-31 14:30:00 UTC")
    assert (report["facts"]["duration_s"], report["columns"][0]["rms"]) == pytest.approx((0.3, signal.std()))


def test_a_table_shows_its_columns_and_bad_cells(check):
    frame = rows(range(2), range(5)).astype(object)
    frame.loc[0, "flow"] = "Bad"
    report = check(TABLE, "a.csv", frame)
    columns = {column["column"]: column for column in report["columns"]}
    assert (columns["(asset)"]["values"], columns["flow"]["missing"]) == ("P0 (5), P1 (5)", 1)
    assert "1 bad cell" in report["notes"][0]


@pytest.mark.parametrize(
    ("settings", "name", "content", "state", "reason"),
    [
        (WAVEFORM, "short.npy", vibration(0, seconds=0.05), "quarantined", "window"),
        (TABLE, "a.csv", "machine,hour,a\nP1,01/02/2024,1\n", "quarantined", "date_order"),
        (TABLE, "events.csv", "asset,time,event\nP1,3,broke\n", "unusable", "line 2"),
        (TABLE, "a.csv.part", "a\n1\n", "left out", "temporary file"),
    ],
    ids=["invalid", "ambiguous", "sheet", "temporary"],
)
def test_a_refusal_is_a_result(check, settings, name, content, state, reason):
    report = check(settings, name, content)
    assert report["state"] == state
    assert reason in report["reason"]


def test_a_missing_file_is_wrong_usage(tmp_path):
    assert Plant(tmp_path, TABLE).command("check", tmp_path / "none.csv").status == 2
