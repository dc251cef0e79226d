"""`wearline check`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wearline.cli.options import AsJson, Asset, SampleRate, Speed, open_workspace
from wearline.cli.output import print_json, print_table, say
from wearline.errors import BadFileError, UsageError

if TYPE_CHECKING:
    import pandas as pd

    from wearline.data.workspace import Fleet
    from wearline.ingest.batch import SourceFile
    from wearline.settings.fleet import TableSettings, WaveformSettings

_MOST_SHOWN = 8
_COLOURS = {"accepted": "green", "quarantined": "red", "unusable": "red", "left out": "yellow"}


def check(
    names: Annotated[list[str], typer.Argument(metavar="[FLEET] FILE...", help="By default, for every fleet.")],
    asset: Asset = None,
    sample_rate_hz: SampleRate = None,
    speed_rpm: Speed = None,
    as_json: AsJson = False,
) -> None:
    """Show how a file or sheet would be read and validated, storing nothing."""
    workspace = open_workspace()
    name = names[0] if len(names) > 1 and names[0] in workspace.settings.fleets else None
    paths = [Path(file) for file in names[name is not None :]]
    if missing := [path for path in paths if not path.is_file()]:
        raise UsageError(f"{missing[0]} is not a file. Give files, after the name of a fleet if you like.")
    if not (fleets := workspace.fleets(name)):
        raise UsageError("wearline.toml has no fleet yet. Describe one there, since its settings say how to read.")
    given = {"asset": asset, "sample_rate_hz": sample_rate_hz, "speed_rpm": speed_rpm}
    reports = [_report(fleet, path, given) for path in paths for fleet in fleets]
    if as_json:
        print_json(reports)
        return
    for report in reports:
        _show(report)


def _report(fleet: Fleet, path: Path, given: dict[str, Any]) -> dict[str, Any]:
    from wearline import readers
    from wearline.data.corrections import Correction
    from wearline.data.sheet_checks import sheet_warnings
    from wearline.data.sheets import is_file_left_out, read_record, record_kind
    from wearline.pipeline.predict import InputFile, local_source

    report: dict[str, Any] = {"file": str(path), "fleet": fleet.name, "state": "accepted", "reason": "", "notes": []}
    report |= {"facts": {}, "columns": []}
    if is_file_left_out(path.name, fleet.settings):
        return report | {
            "state": "left out",
            "reason": "its name is that of a system or temporary file, or is listed in `exclude`",
        }
    kind = record_kind(path.name, fleet.settings)
    try:
        if kind:
            readers.refuse_oversize(str(path), path.stat().st_size)
            record = read_record(path.read_bytes(), str(path), fleet.settings)
            if isinstance(record, Correction):
                return report | {"facts": {"kind": kind}}
            if isinstance(record, dict):
                return report | {"facts": {"kind": kind, "expectations": len(record["expectations"])}}
            report |= {"facts": {"kind": kind, "rows": len(record.rows)}, "notes": sheet_warnings(fleet, record)}
            return report | {"columns": _columns(record.rows, ("time", "end") if record.dated else ())}
        source = local_source(fleet, InputFile.read(path), **given)
        settings = fleet.settings
        report |= _table(settings, source) if settings.kind == "table" else _recording(settings, source)
    except BadFileError as error:
        if error.file.startswith(fleet.records):
            raise
        return report | {"state": "unusable" if kind else "quarantined", "reason": error.cause}
    return report | _validation(fleet, source)


def _validation(fleet: Fleet, source: SourceFile) -> dict[str, Any]:
    """Take the file through the steps of ingest, short of comparing its rows with those in the store."""
    from wearline.ingest.extract import describe
    from wearline.ingest.plan import IngestPlan
    from wearline.ingest.validate import validate

    plan = IngestPlan(fleet, thorough=False)
    batch = describe(fleet.settings, [source], plan.established())
    validate(plan, batch.summaries, [batch.readings], {})
    (summary,) = batch.summaries
    conditions = batch.readings["condition"].to_pandas().value_counts()
    unscored = [f"{n:,} not scored: {why}" for why, n in conditions.items() if why != "ok" and n]
    state = "quarantined" if summary.error else "accepted"
    return {"state": state, "reason": summary.error, "notes": summary.notes + unscored}


def _recording(settings: WaveformSettings, source: SourceFile) -> dict[str, Any]:
    from wearline.ingest.recordings import read_recording

    recording = read_recording(settings, source)
    waveform, rate = recording.waveform, recording.sample_rate_hz
    stated = "the file" if waveform.sample_rate_hz else "the settings; the file states none"
    if waveform.time_unit_is_inferred and not settings.time_unit:
        stated = "the file's times, whose unit is unstated and is taken to suit the fleet's rate"
    facts = {
        "asset": source.facts.asset or None,
        **({"point": source.facts.point} if source.facts.point else {}),
        "time": _time(recording.time, recording.dated),
        "sample_rate_hz": rate,
        "rate_from": "a sheet or option" if source.facts.sample_rate_hz else stated,
        "samples": waveform.signals.shape[1],
        "duration_s": waveform.signals.shape[1] / rate,
        "speed_rpm": recording.speed_rpm,
    }
    channels = [
        {"channel": name, "unit_in_file": unit or None, "first": float(signal[0]), "rms": float(signal.std())}
        | {"min": float(signal.min()), "max": float(signal.max())}
        for name, unit, signal in zip(waveform.channels, waveform.stated_units, waveform.signals, strict=True)
    ]
    return {"facts": facts, "columns": channels}


def _table(settings: TableSettings, source: SourceFile) -> dict[str, Any]:
    import pandas as pd

    from wearline import readers

    table = readers.read_table(source.data, source.file, settings)
    keys = table.keys[[key for key in ("asset", "time", "label") if getattr(settings, key)]]
    frame = pd.concat([keys.rename(columns="({})".format), table.features], axis=1)
    facts = {"rows": len(frame), "features": table.features.shape[1]}
    return {"facts": facts, "columns": _columns(frame, ("(time)",) if table.dated else ())}


def _columns(frame: pd.DataFrame, dates: tuple[str, ...]) -> list[dict[str, Any]]:
    described = []
    for name, column in frame.items():
        known = column.dropna()
        if column.dtype.kind == "f":
            kind = "dates" if name in dates else "numbers"
            ends = (_time(float(end), name in dates) for end in (known.min(), known.max()))
            values = " to ".join(map(_text, ends)) if len(known) else ""
        else:
            kind, counts = "text", known.astype(str).value_counts()
            values = ", ".join(f"{text[:30]} ({count:,})" for text, count in counts.head(_MOST_SHOWN).items())
            values += f" and {len(counts) - _MOST_SHOWN:,} more" if len(counts) > _MOST_SHOWN else ""
        described.append({"column": name, "holds": kind, "missing": len(column) - len(known), "values": values})
    return described


def _time(value: float | None, dated: bool) -> float | str | None:
    return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M:%S} UTC" if dated and value is not None else value


def _text(value: object) -> str:
    return "" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)


def _show(report: dict[str, Any]) -> None:
    say(f"{report['file']} in {report['fleet']}: would be {report['state']}", colour=_COLOURS[report["state"]])
    for line in filter(None, (report["reason"], *report["notes"])):
        say(f"  {line}")
    for name, value in report["facts"].items():
        say(f"  {name.replace('_', ' ')}: {_text(value) or 'unknown'}")
    if columns := report["columns"]:
        say()
        print_table([name.replace("_", " ") for name in columns[0]], [[*map(_text, row.values())] for row in columns])
    say()
