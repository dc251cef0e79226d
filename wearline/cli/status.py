"""`wearline status`."""

from wearline.cli.options import AsJson, open_workspace
from wearline.cli.output import print_json, print_table, say


def status(as_json: AsJson = False) -> None:
    """Show each fleet's files, readings and champions."""
    from wearline.data.catalog.ledger import count_files, data_head
    from wearline.data.counts import count_standing
    from wearline.models import KINDS
    from wearline.registry.eligibility import damage
    from wearline.registry.index import Index

    described, rows, problems = {}, [], []
    for fleet in open_workspace().fleets():
        head = data_head(fleet)
        files, readings = count_files(head), count_standing(fleet, head)
        indexes = [Index.load(fleet, kind) for kind in KINDS]
        champions = {index.kind: index.champion for index in indexes}
        problems += [problem for index in indexes if (problem := damage(index, index.champion))]
        described[fleet.name] = {
            "files": files,
            "readings": readings,
            "champions": {kind: champion and champion.version for kind, champion in champions.items()},
        }
        served = [
            f"v{each.version}{'' if each.proven else ' (unproven)'}" if each else "-" for each in champions.values()
        ]
        rows.append([fleet.name, *(f"{count:,}" for count in (*files.values(), readings)), *served])
    if as_json:
        print_json({"fleets": described})
    elif rows:
        print_table(["fleet", "accepted", "quarantined", "readings", *KINDS], rows)
    else:
        say("There is no fleet yet. Describe one in wearline.toml.")

    for problem in problems:
        say(problem, error=True)
