"""`wearline predict`."""

from typing import Annotated, Any

import typer

from wearline.cli.models import Kind
from wearline.cli.options import AsJson, Asset, Files, FleetName, SampleRate, Speed, open_fleet
from wearline.cli.output import print_json, print_table, say
from wearline.errors import UsageError
from wearline.settings.folder import workspace_folder

_MOST_SHOWN = 50


def predict(
    fleet_name: FleetName,
    files: Files,
    asset: Asset = None,
    sample_rate_hz: SampleRate = None,
    speed_rpm: Speed = None,
    version: Annotated[int | None, typer.Option(help="Use this version in the place of its kind's champion.")] = None,
    kind: Kind = None,
    as_json: AsJson = False,
) -> None:
    """Give the champions' verdicts on files, storing nothing."""
    from wearline.formatting import finding_in_words
    from wearline.readers import read_file
    from wearline.worker.handover import Job, hand_over

    if kind and version is None:
        raise UsageError("--kind says which model --version means. Give --version too, or leave --kind out.")
    arguments: dict[str, Any] = {
        "files": [(str(path), read_file(path), path.absolute().parent.name) for path in files],
        "most_rows": None if as_json else _MOST_SHOWN,
        "version": version,
        "kind": kind,
        "asset": asset,
        "sample_rate_hz": sample_rate_hz,
        "speed_rpm": speed_rpm,
    }
    if not (found := hand_over(workspace_folder(), Job("predict", {"fleet": fleet_name} | arguments))):
        fleet = open_fleet(fleet_name)
        from wearline.monitoring.predictions import predict_files

        found = predict_files(fleet, **arguments)
    rows = found["rows"]
    if as_json:
        print_json(rows)
        return
    header = ["file", "row", "verdict", "diagnosis", "probability", "anomaly score", "remaining life", "why"]
    print_table(header, [_line(row, found["fleet_kind"] == "table") for row in rows])
    for row in rows:
        for finding in row.get("findings", ()):
            say(f"{row['file']}: {finding_in_words(finding)}. {finding['evidence']} {finding['next_check']}")
    if used := found["versions"]:
        say(f"Judged by {', '.join(f'{name} version {number}' for name, number in used.items())}.")
    elif any(row["condition"] == "ok" for row in rows):
        say(f"{fleet_name} has no champion yet, so only the diagnosis from physics was made.", colour="yellow")
    if found["readings"] > len(rows):
        say(f"... and {found['readings'] - len(rows):,} more readings; --json gives them all.")
    if unproven := found["unproven"]:
        say(f"Unproven on held-out data: the {' and '.join(unproven)} model.", colour="yellow")


def _line(row: dict[str, Any], numbered: bool) -> list[object]:
    unusual = row["label"] == "unusual"
    reasons = row["anomaly_why"] if unusual and row["anomalous"] else row["why"]
    why = "; ".join(f"{each['feature']} {each['value']} (healthy {each['healthy']})" for each in reasons[:2])
    verdict = row["label"] if row["condition"] == "ok" else f"not scored ({row['condition']})"
    probability = None if unusual else row["probability"]
    return [
        row["file"],
        row["row"] if numbered else None,
        verdict,
        ", ".join(finding["fault"] for finding in row.get("findings", ())) or None,
        probability,
        row["anomaly_score"],
        row["rul_note"],
        why,
    ]
