"""`wearline models`: the registry by hand."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wearline.cli.options import AsJson, FleetName, Why, open_fleet, open_workspace
from wearline.cli.output import print_json, print_table, say
from wearline.data.people import local_user
from wearline.errors import UsageError
from wearline.models import KINDS, kinds_by_rank

if TYPE_CHECKING:
    from wearline.registry.index import Index

app = typer.Typer(help="List, show, compare, promote, roll back, freeze and export models.", no_args_is_help=True)

Kind = Annotated[
    str | None,
    typer.Option(metavar="|".join(kinds_by_rank()), help="By default the first of these that the fleet has."),
]
_JOBLIB_SUFFIXES = ("", ".joblib", ".pkl", ".pickle", ".sav", ".model", ".gz", ".z", ".bz2", ".xz", ".lzma")


@app.command("list")
def list_versions(fleet_name: FleetName, as_json: AsJson = False) -> None:
    """List a fleet's versions with the gate's decisions."""
    from wearline.registry.eligibility import damage
    from wearline.registry.index import Index

    indexes = Index.load_all(open_fleet(fleet_name))
    versions = [version for index in indexes for version in index.listing()]
    for index in indexes:
        if problem := damage(index, index.champion):
            say(problem, error=True)
    if as_json:
        print_json(versions)
        return
    figures = {kind.figures[name].title: name for kind in KINDS.values() for name in kind.headline}
    rows = [
        [
            each["kind"],
            each["version"],
            each["created"][:16].replace("T", " "),
            each["decision"].replace("_", " "),
            ("champion" if each["proven"] else "champion (unproven)") if each["champion"] else "",
            *map(each["metrics"].get, figures.values()),
        ]
        for each in versions
    ]
    print_table(["kind", "version", "made (UTC)", "decision", "serving", *figures], rows)
    latest = {each["kind"]: each for each in versions}
    for each in latest.values():
        if not each["champion"]:
            say(f"{each['kind']} version {each['version']}: {each['reason']}")
    if not versions:
        say(f"{fleet_name} has no model yet. `wearline run` trains one.")


@app.command()
def show(
    fleet_name: FleetName,
    version: Annotated[int | None, typer.Argument(help="By default the champion, or else the newest.")] = None,
    kind: Kind = None,
    as_json: AsJson = False,
) -> None:
    """Show a version's model card, and the history of promotions."""
    from wearline.registry.versions import CARD, read_file, read_manifest

    index = open_index(fleet_name, kind)
    chosen = index.version(version)
    if as_json:
        manifest = read_manifest(index, chosen)
        gate = manifest.pop("decision")
        print_json(
            manifest
            | index.listing()[chosen.version - 1]
            | {"gate": gate, "frozen": index.frozen, "history": index.history}
        )
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(read_file(index, chosen, CARD).decode()))
    say()
    columns = ["when", "who", "action", "champion", "why"]
    print_table(columns, [[change[name] for name in columns] for change in index.history])
    _say_serving(index)


@app.command()
def compare(fleet_name: FleetName, first: int, second: int, kind: Kind = None, as_json: AsJson = False) -> None:
    """Measure two versions on the same readings: those that neither was trained on."""
    from wearline.pipeline.compare import compare as measured

    found = measured(open_index(fleet_name, kind), first, second)
    if as_json:
        print_json(found)
        return
    say(found["basis"])
    header = [f"{found['kind']} model", f"version {first}", f"version {second}"]
    print_table(header, [[figure["name"], *figure["values"]] for figure in found["figures"]])


@app.command()
def promote(
    fleet_name: FleetName,
    version: int,
    kind: Kind = None,
    reason: Why = "",
    force: Annotated[bool, typer.Option("--force", help="Also one that the gate has not passed.")] = False,
) -> None:
    """Approve a waiting version, or make an earlier one the champion again."""
    from wearline.registry import actions

    index = open_index(fleet_name, kind)
    _changed(actions.promote(index.fleet, index.kind, version, who=local_user(), why=reason, force=force))


@app.command()
def rollback(fleet_name: FleetName, kind: Kind = None, reason: Why = "") -> None:
    """Return to the previous champion, and freeze."""
    from wearline.registry import actions

    index = open_index(fleet_name, kind)
    _changed(actions.rollback(index.fleet, index.kind, who=local_user(), why=reason))


@app.command()
def freeze(
    fleet_name: FleetName,
    kind: Kind = None,
    reason: Why = "",
    off: Annotated[bool, typer.Option("--off", help="Let retraining promote again.")] = False,
) -> None:
    """Keep the champion: challengers that pass the gate wait for `promote`."""
    from wearline.registry import actions

    index = open_index(fleet_name, kind)
    _say_serving(actions.freeze(index.fleet, index.kind, not off, who=local_user(), why=reason))


@app.command()
def export(
    fleet_name: FleetName,
    out: Annotated[Path, typer.Argument(dir_okay=False, help="The joblib file to write.")],
    version: Annotated[int | None, typer.Option(help="By default the champion, or else the newest.")] = None,
    kind: Kind = None,
) -> None:
    """Write a version's estimator as a joblib file, for a notebook."""
    if out.suffix.lower() not in _JOBLIB_SUFFIXES:
        raise UsageError(f"Models are exported only as joblib files, not as {out.suffix}. Name it {out.stem}.joblib.")
    import joblib

    from wearline.registry.versions import load_model

    index = open_index(fleet_name, kind)
    loaded = load_model(index, index.version(version))
    joblib.dump(loaded.model.estimator, out)
    say(f"Wrote {index.kind} version {loaded.version.version} to {out}")


def open_index(fleet_name: str, kind: Kind) -> Index:
    from wearline.registry.index import Index

    return Index.load_first(open_fleet(fleet_name), kind)


def _changed(index: Index) -> None:
    _say_serving(index)
    if address := open_workspace().settings.mlflow:
        from wearline.integrations.mlflow import mirror

        if problem := mirror(index.fleet, address):
            say(problem, colour="yellow")


def _say_serving(index: Index) -> None:
    from wearline.registry.eligibility import damage

    champion = index.champion
    serving = champion.title if champion else "none"
    say(f"The {index.kind} champion of {index.fleet.name}: {serving}.")
    if problem := damage(index, champion):
        say(problem, error=True)
    if index.frozen:
        command = f"wearline models freeze {index.fleet.name} --kind {index.kind} --off"
        say(f"Challengers wait for approval until `{command}`.")
