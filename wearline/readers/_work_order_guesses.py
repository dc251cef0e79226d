"""The settings that a sample of a maintenance system's export suggests."""

import re

import pandas as pd

_ROLES = {
    "asset": r"(?:asset|machine|equip\w*|unit|device|turbine|pump|functional_loc\w*)_?(?:id|no\.?|nr|num\w*|tag)?",
    "time": r".*(?:raised|reported|report_?date|created|opened|start).*|date_?time|time_?stamp|date|time",
    "end": r".*(?:complet|finish|closed).*(?:date|on|at|time)?|(?:.*_)?end(?:_.*)?",
    "code": r"(?:(?:order|work|job|wo|maintenance|activity|notification)_?)*(?:type|class|category|code)|activity",
    "label": r"(?:failure|fault|problem|damage|cause)(?:_?(?:mode|code|type))?|comp|component",
}
_OF_ORDERS = re.compile(r"work_?order|wo(?:_?(?:no|num|id|#).*)?$|order|raised|complet|description|failure|fault|comp$")
_NO_SENSOR = re.compile(r"order|^wo(?![a-z])|cost|labou?r|downtime|priority|(?:\b|_)(?:no\.?|id|num\w*)$")
_EVENT_WORDS = {
    "failure": "fail|break|broke|emergen",
    "replacement": "replac|overhaul|renew|maint",
    "fault": "fault|defect|correct|repair",
    "ignore": "inspect|prevent|lubric|clean|calibrat",
}


def guess_work_orders(table: pd.DataFrame, name: str) -> dict[str, object] | None:
    """Give the settings for a table of machines and dates that measures nothing, or None for any other.

    A code whose meaning is not plain from its words, or from the file's name, gets `FILL IN`.
    """
    found: dict[str, object] = {}
    for role, form in _ROLES.items():
        matching = [column for column in table if re.fullmatch(form, column) and column not in found.values()]
        found |= {role: matching[0]} if matching else {}
    others = [column for column in table.select_dtypes("number") if column not in found.values()]
    measures = not all(map(_NO_SENSOR.search, others))
    if measures or not {"asset", "time"} <= found.keys() or not any(map(_OF_ORDERS.search, [*table, name.lower()])):
        return None
    codes = table[found["code"]].dropna().astype(str).unique() if "code" in found else []
    words = {code: code.lower().replace("maint", "") for code in codes} or {"*": name.lower()}
    return found | {"events": {code: _meaning(said) for code, said in words.items()}}


def _meaning(said: str) -> str:
    is_denied = re.search(r"(?:^|[\W_])(?:no|non|not)[\W_]", said)  # as in "No fault found"
    return next((event for event, form in _EVENT_WORDS.items() if re.search(form, said) and not is_denied), "FILL IN")
