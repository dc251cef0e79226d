"""Write docs/settings.md from the settings' own classes: python docs/settings.py"""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from wearline.settings.file import Settings
from wearline.settings.fleet import TableSettings, WaveformSettings
from wearline.settings.section import Section
from wearline.settings.work_orders import WorkOrders

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Settings

`wearline.toml` describes a workspace. An unknown key is refused with the nearest right one. When a setting of reading
or of features changes, the next run reads the inbox again, and the champions keep serving meanwhile. A change
that would [harm accepted files](ingest.md#changing-settings-suites-and-sheets) fails, and changes nothing.

```toml
store = "store"

[fleets.pumps]
kind = "waveform"
sample_rate_hz = 12000
channels = { drive_end = "*_DE_time" }
normal = "normal"

[fleets.pumps.gate]
max_false_alarm_rate = 0.01

[fleets.presses]
kind = "table"
asset = "machine"
time = "timestamp"
label = "fault"
ignore = ["serial"]
```

<!-- Written by docs/settings.py from the docstrings in wearline/settings. -->
"""


def sections(title, prefix, fields):
    lines, nested = [f"\n## {title}\n", "| Key | Default | Meaning |", "| --- | --- | --- |"], []
    for name, field in fields.items():
        if isinstance(field.default, Section):
            nested += sections(f"`[{prefix}{name}]`", f"{prefix}{name}.", type(field.default).model_fields)
        elif name != "fleets":
            if name == "work_orders":
                nested += sections(f"`[[{prefix}{name}]]`", "", WorkOrders.model_fields)
            lines.append(f"| `{name}` | {default(name, field)} | {meaning(field)} |")
    return lines + nested


def default(name, field):
    if field.is_required() or name == "kind":
        return "required"
    return "" if field.default in (None, [], {}) else f"`{json.dumps(field.default)}`"


def meaning(field):
    text = " ".join(field.description.split())
    literals = [each for each in (field.annotation, *get_args(field.annotation)) if get_origin(each) is Literal]
    choices = [f"`{choice}`" for literal in literals for choice in get_args(literal)]
    return text if all(choice in text for choice in choices) else f"{text} One of {', '.join(choices)}."


def page():
    waveform, table = WaveformSettings.model_fields, TableSettings.model_fields
    lines = sections("The workspace", "", Settings.model_fields)
    for title, fields in {
        "Waveform fleets": {name: field for name, field in waveform.items() if name not in table},
        "Table fleets": {name: field for name, field in table.items() if name not in waveform},
        "Every fleet: `[fleets.NAME]`": {name: field for name, field in waveform.items() if name in table},
    }.items():
        lines += sections(title, "fleets.NAME.", fields)
    return INTRODUCTION + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
