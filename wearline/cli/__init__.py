"""The `wearline` command. Each command imports what it needs when it runs, so that the others start fast."""

import atexit
import gc
import sys

import typer

from wearline.cli import (
    backtest,
    cases,
    check,
    corrections,
    dashboard,
    demo,
    diagnose,
    doctor,
    files,
    models,
    pipeline,
    predict,
    report,
    status,
    up,
    worker,
)
from wearline.cli.output import say
from wearline.errors import UsageError, WearlineError
from wearline.importing import turn_off_telemetry

app = typer.Typer(
    help="Predictive maintenance, on the workspace in this folder or in WEARLINE_WORKSPACE.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    diagnose.diagnose,
    files.init,
    files.add,
    check.check,
    pipeline.run,
    pipeline.ingest,
    pipeline.retrain,
    pipeline.score,
    backtest.backtest,
    up.up,
    worker.worker,
    dashboard.dashboard,
    status.status,
    doctor.doctor,
    predict.predict,
    report.report,
    files.export,
    corrections.withdraw,
):
    app.command()(command)
app.add_typer(cases.app, name="cases")
app.add_typer(corrections.assets_app, name="assets")
app.add_typer(corrections.app, name="corrections")
app.add_typer(models.app, name="models")


def main() -> None:
    """Run a command. The exit status is 0 when it is done, 1 when it failed, and 2 for wrong usage or settings."""
    # Imports make a million objects and no garbage. Looking for some, then and at the exit, takes seconds.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    turn_off_telemetry()
    try:
        if sys.platform == "win32":
            raise UsageError("wearline does not run on Windows itself. Install it in WSL 2: see `wsl --install`.")
        app()
    except (WearlineError, OSError) as error:
        for line in str(error).splitlines():
            say(f"Error: {line}", error=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
