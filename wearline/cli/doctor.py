"""`wearline doctor`."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from wearline.cli.options import AsJson
from wearline.cli.output import print_json, say
from wearline.errors import WearlineError

if TYPE_CHECKING:
    from wearline.doctor.findings import Finding

_COLOURS = {"ok": None, "warning": "yellow", "fault": "red"}


def doctor(as_json: AsJson = False) -> None:
    """Check the settings, the store, Prefect and each champion, and say how to mend what is wrong."""
    findings = []
    for finding in _findings():
        findings.append(finding)
        if not as_json:
            lines = f"{finding.check}: {finding.detail}\n{finding.remedy}".splitlines()
            for number, line in enumerate(lines):
                say(f"{'' if number else finding.state:9}{line}", colour=_COLOURS[finding.state])
    healthy = all(finding.state != "fault" for finding in findings)
    if as_json:
        print_json({"healthy": healthy, "checks": [finding._asdict() for finding in findings]})
    raise typer.Exit(0 if healthy else 1)


def _findings() -> Iterator[Finding]:
    from wearline.cli.orchestrator import prefect_home, running_server
    from wearline.data.workspace import Workspace
    from wearline.doctor.checks import examine
    from wearline.doctor.findings import Finding, attempt
    from wearline.doctor.prefect import examine_prefect

    try:
        workspace = Workspace.open(check_store=False)
    except WearlineError as error:
        yield Finding("settings", "fault", str(error), "Mend wearline.toml; the other checks need it.")
        return
    yield from examine(workspace)
    yield examine_prefect(os.environ.get("PREFECT_API_URL") or running_server(workspace), prefect_home(workspace))
    if address := workspace.settings.dask:
        remedy = "Without `dask` in wearline.toml, all work runs on this machine."
        yield attempt("Dask", remedy, lambda: _cluster(address, workspace.settings.store))


def _cluster(address: str, location: str) -> str:
    from wearline.flows.runner import cluster_at

    with cluster_at(address) as cluster:
        cluster.check_store(location)
        return f"workers with these releases and this store: {len(cluster.client.nthreads())}"
