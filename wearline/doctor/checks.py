"""Checks of the settings, the store and each fleet. Each finding says how to mend it."""

import os
import shutil
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from wearline.data.catalog.ledger import count_files, data_head
from wearline.data.catalog.segments import Segment, read_segment
from wearline.data.recipe import recipe_of
from wearline.data.sheet_checks import sheet_warnings
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet, Workspace
from wearline.doctor.findings import Finding, attempt
from wearline.errors import RegistryError, StoreError, WearlineError
from wearline.evaluation.sides import SIDES
from wearline.models import KINDS
from wearline.models.fault.classifier import new_classifier
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.pipeline_status import read_pipeline_status
from wearline.monitoring.runs import recent_runs
from wearline.pipeline.verdicts import verdicts_head
from wearline.registry.index import Index
from wearline.registry.versions import check_serves, read_manifest
from wearline.store import FORMAT, Store, check_format, probe, read_json

_LITTLE_SPACE_BYTES = 10**9
_SEGMENTS_NAMED = 5
_RESTORE = "Stop the runs first. docs/deployment.md says how to restore the store, or start a part of it again."


def examine(workspace: Workspace) -> Iterator[Finding]:
    """Check the settings, the store and every fleet. Nothing is written but a probe, which is deleted again."""
    yield attempt("settings", "Mend wearline.toml.", lambda: _settings(workspace))
    access = (
        "Check the bucket's name and policy, AWS_ENDPOINT_URL and the AWS credentials."
        if workspace.settings.store.startswith("s3://")
        else "Check that the folder's disk is mounted, has room, and may be written by this user."
    )
    yield (reached := attempt("store", access, lambda: _store(workspace)))
    if reached.state == "fault":
        return
    yield attempt("conditional writes", access, lambda: _conditional_writes(workspace.store))
    for fleet in workspace.fleets():
        yield from _fleet_checks(fleet)
    yield attempt("last run", access, lambda: _last_run(workspace.store))
    yield attempt("alerts", access, lambda: _alerts(workspace))


def _settings(workspace: Workspace) -> str | Finding:
    if not workspace.settings.fleets:
        return Finding("settings", "warning", "there is no fleet", "Describe one in wearline.toml.")
    for fleet in workspace.fleets():
        new_classifier(fleet.settings)
    return f"fleets: {', '.join(workspace.settings.fleets)}"


def _store(workspace: Workspace) -> str | Finding:
    store = workspace.store
    folders, loose = store.children("inbox/")
    try:
        check_format(store)
    except WearlineError as error:
        return Finding("store", "fault", str(error), "Use the release that wrote it last, or a later one.")
    inboxes = {fleet.source.inbox for fleet in workspace.fleets()}
    stray = [key for key in (*folders, *(entry.key for entry in loose)) if key not in inboxes and "/." not in key]
    if stray:
        remedy = "Send files to inbox/FLEET/, for a fleet of wearline.toml."
        return Finding("store", "warning", f"no fleet reads {', '.join(stray[:5])}", remedy)
    if os.path.isdir(store.location) and (free := shutil.disk_usage(store.location).free) < _LITTLE_SPACE_BYTES:
        return Finding(
            "store",
            "warning",
            f"its disk has {free / 1e6:.0f} MB left",
            "Free some space. Old files in inbox/ may go, but their readings then cannot be rebuilt.",
        )
    return f"{store.location}, format {FORMAT}"


def _conditional_writes(store: Store) -> str:
    probe(store)
    if store.recreates_on_swap:
        return "a write on a stale read is refused; the server accepts one on a deleted key, so wearline looks first"
    return "a write on a stale read is refused"


def _fleet_checks(fleet: Fleet) -> Iterator[Finding]:
    yield attempt(f"{fleet.name}: tables", _RESTORE, lambda: _tables(fleet))
    yield attempt(f"{fleet.name}: files", _RESTORE, lambda: _files(fleet))
    yield attempt(f"{fleet.name}: sheets", _RESTORE, lambda: _sheets(fleet))
    yield attempt(f"{fleet.name}: cases", _RESTORE, lambda: f"{len(FleetState.load(fleet).cases):,} on record")
    yield attempt(f"{fleet.name}: hold-out", _RESTORE, lambda: _hold_out(fleet))
    for kind in KINDS:
        try:
            yield from _champion(fleet, kind)
        except WearlineError as error:
            yield Finding(f"{fleet.name}: {kind} champion", "fault", str(error), _RESTORE)


def _tables(fleet: Fleet) -> str:
    verdicts, data = verdicts_head(fleet), data_head(fleet)
    scored = max((progress.scored for progress in verdicts.state.kinds.values()), default=0)
    if scored > data.state.next_entry:
        raise WearlineError(f"{data.prefix}head.json is older than the verdicts")
    segments = [segment for head in (data, verdicts) for table in head.tables.values() for segment in table]
    if faults := [*filter(None, fleet.store.each(partial(_segment_fault, fleet.store), segments))]:
        shown = "\n".join(faults[:_SEGMENTS_NAMED])
        raise WearlineError(f"{len(faults):,} of {len(segments):,} segments cannot be used.\n{shown}")
    return f"all {len(segments):,} segments match their checksums"


def _segment_fault(store: Store, segment: Segment) -> str | None:
    try:
        read_segment(store, segment, None, {})
    except StoreError as error:
        return str(error)
    return None


def _hold_out(fleet: Fleet) -> str:
    return "its units are on record" if read_json(fleet.store, f"{fleet.source.key_prefix}{SIDES}")[0] else "none yet"


def _files(fleet: Fleet) -> str | Finding:
    check, counts = f"{fleet.name}: files", count_files(data_head(fleet))
    if errors := load_records(fleet).errors:
        detail = "; ".join(f"{key}: {cause}" for key, cause in errors.items())
        return Finding(check, "fault", detail, "Mend or remove it; training waits until then.")
    detail = f"{counts['accepted']:,} accepted, {counts['quarantined']:,} quarantined"
    if counts["quarantined"]:
        return Finding(check, "warning", detail, f"`wearline export {fleet.name} files files.csv` gives the reasons.")
    return detail


def _sheets(fleet: Fleet) -> str | Finding:
    if warnings := sheet_warnings(fleet):
        remedy = f"Correct the sheet, and add it with `wearline add {fleet.name} --replace`."
        return Finding(f"{fleet.name}: sheets", "warning", "\n".join(warnings), remedy)
    return "no unknown asset or misspelt label"


def _champion(fleet: Fleet, kind: str) -> Iterator[Finding]:
    check, index = f"{fleet.name}: {kind} champion", Index.load(fleet, kind)
    if (champion := index.champion) is None:
        if index.versions:
            remedy = f"`wearline models show {fleet.name} --kind {kind}` says what is missing."
            yield Finding(check, "warning", f"none yet. {index.versions[-1].reason}", remedy)
        return
    try:
        check_serves(index, champion)
    except RegistryError as error:
        back = f", or `wearline models rollback {fleet.name} --kind {kind}`" if len(index.served) > 1 else ""
        yield Finding(check, "fault", str(error), f"Run `wearline run {fleet.name}`{back}.")
        return
    if read_manifest(index, champion)["recipe"] != recipe_of(fleet.settings):
        detail = f"version {champion.version} serves with earlier feature settings"
        yield Finding(check, "warning", detail, f"`wearline run {fleet.name}` trains on today's.")
    else:
        yield Finding(check, "ok", f"{champion.title} matches its checksums and its probe")


def _last_run(store: Store) -> str | Finding:
    for run in recent_runs(store, 1):
        title = f"{run.flow} at {datetime.fromtimestamp(run.finished, UTC):%Y-%m-%d %H:%M} UTC"
        if failed := [f"{step.fleet}, {step.stage}: {step.summary}" for step in run.steps if step.failed]:
            return Finding("last run", "warning", f"{title} failed. {failed[0]}", "Mend that, and run it again.")
        return title
    return "none yet"


def _alerts(workspace: Workspace) -> str | Finding:
    status = read_pipeline_status(workspace, time.time())
    if not (unsent := status["unsent_alerts"]):
        return "none is unsent"
    remedy = "Set WEARLINE_WEBHOOK_URL where the flows run, if it is not set. Dropped alerts stay listed for a week"
    if trouble := status["alert_trouble"]:
        remedy = f"{trouble}. Correct that; each run tries again"
    return Finding("alerts", "warning", f"{len(unsent):,} unsent, the last being: {unsent[0]['text']}", f"{remedy}.")
