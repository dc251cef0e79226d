"""A whole backtest, from a fleet to the JSON data that the command, the dashboard and the HTML file all show."""

import math
from collections import Counter
from typing import Any

import numpy as np

from wearline.arrays import finite_or_none
from wearline.backtest.history import History, load_history
from wearline.backtest.incidents import Incidents
from wearline.backtest.injection import inject_faults
from wearline.backtest.knowledge import Knowledge
from wearline.backtest.limit_rule import describe_limit_rule, follow_limit_rule
from wearline.backtest.options import Options
from wearline.backtest.outcomes import DAYS_A_MONTH, Outcomes
from wearline.backtest.replay import Replayed, replay
from wearline.backtest.schedule import find_refresh_moments, retraining_moments
from wearline.data.workspace import Fleet
from wearline.formatting import counted
from wearline.readers import natural_order

Json = dict[str, Any]


def backtest(fleet: Fleet, options: Options) -> Json:
    """Replay a fleet's stored history, and judge its cases beside those of a limit rule. The store is only read."""
    history = inject_faults(load_history(fleet)) if options.inject else load_history(fleet)
    given = {"every": options.every, "horizon": options.horizon, "notice": options.notice}
    lengths = {name: None if length is None else length.in_moments(history.unit) for name, length in given.items()}
    every, horizon, notice = lengths.values()
    knowledge = Knowledge(history)
    retrainings = retraining_moments(history.moments, every)
    known = knowledge.events["known"].to_numpy(float)
    refreshes = [] if every else find_refresh_moments(history.moments, known[np.isfinite(known)], dated=history.dated)
    replayed = replay(history, knowledge, retrainings, refreshes)
    limit_grades, limit_log = follow_limit_rule(history)

    incidents, costs = Incidents(history, knowledge, horizon), options.costs
    own, limit = (Outcomes(history, incidents, log.cases, notice or 0.0) for log in (replayed.log, limit_log))
    figures, watched = own.figures(replayed.grades, costs), float(history.watched.sum() / history.time_unit)
    return {
        "fleet": fleet.name,
        "unit": history.unit,
        "first": float(history.moments.min()),
        "last": float(history.moments.max()),
        "readings": len(history.readings),
        "asset_time": watched,
        "asset_months": watched / DAYS_A_MONTH if history.dated else None,
        "options": {
            **{name: value and value / history.time_unit for name, value in lengths.items()},
            "inject": options.inject,
        },
        **figures,
        "costs": costs and costs._asdict(),
        "run_to_failure_cost": costs and costs.of(missed=figures["failures"], caught=0, cases=0),
        "notes": [*history.notes, *_notes(incidents, replayed, retrainings)],
        "cases": _cases(own),
        "limit_rule": {
            "rule": describe_limit_rule(history),
            **limit.figures(limit_grades, costs),
            "cases": _cases(limit),
        },
        "incidents": _incidents(incidents, own, limit),
        "injected": _describe_injected(history, own),
        "retrainings": retrainings,
        "refreshes": refreshes,
        "versions": replayed.versions,
        "assets": [_asset(history, name) for name in sorted(history.by_asset, key=natural_order)],
    }


def _cases(outcomes: Outcomes) -> list[Json]:
    return [
        {
            "asset": case.asset,
            "level": "alarm" if case.alarm < math.inf else "watch",
            "opened": case.opened,
            "alarm": finite_or_none(case.alarm),
            "end": finite_or_none(case.end),
            "ending": case.ending,
            "outcome": outcome,
            "concern": case.concern or "Over a limit",
        }
        for case, outcome in outcomes.cases
    ]


def _incidents(incidents: Incidents, own: Outcomes, limit: Outcomes) -> list[Json]:
    found = [incident for each in incidents.by_asset.values() for incident in each]
    return [
        {name: getattr(incident, name) for name in ("asset", "kind", "label", "start", "end")}
        | {
            name: outcomes.catches[incident].moment if incident in outcomes.catches else None
            for name, outcomes in (("caught_at", own), ("limit_rule_caught_at", limit))
        }
        for incident in sorted(found, key=lambda incident: (incident.start, incident.asset))
    ]


def _describe_injected(history: History, outcomes: Outcomes) -> list[Json]:
    catches = {(incident.asset, incident.end): catch.moment for incident, catch in outcomes.catches.items()}
    return [fault._asdict() | {"caught_at": catches.get((fault.asset, fault.end))} for fault in history.injected]


def _asset(history: History, name: str) -> Json:
    moments, steps = history.moments_of(name), history.readings["step"].to_numpy()[history.by_asset[name]]
    return {
        "asset": name,
        "first": float(moments[0]),
        "last": float(moments[-1]),
        "gaps": [[moments[at] + steps[at], moments[at + 1]] for at in np.flatnonzero(np.diff(moments) > steps[:-1])],
        "repairs": [repair.time for repair in history.repairs.get(name, []) if repair.event != "failure"],
    }


def _notes(incidents: Incidents, replayed: Replayed, retrainings: list[float]) -> list[str]:
    notes = [f"A stage failed {counted(times, 'time')}. {error}" for error, times in Counter(replayed.errors).items()]
    if incidents.unwatched:
        notes.append(f"Left out: {counted(incidents.unwatched, 'failure')} with no reading since the last repair.")
    if not any(incidents.by_asset.values()):
        notes.append(
            "No failure or fault is on record, so there was nothing to catch. An events sheet can list them, "
            "and --inject adds simulated ones."
        )
    if not retrainings:
        notes.append("No retraining fell within the history, so no model judged it.")
    elif not any(version["decision"] in ("promoted", "provisional") for version in replayed.versions):
        last = f" The last reason: {replayed.versions[-1]['reason']}" if replayed.versions else ""
        notes.append(f"No model passed the gate, so none judged the readings.{last}")
    return notes
