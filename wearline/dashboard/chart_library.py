"""Plotly's script, which is served from its installed package."""

import re
from functools import cache
from importlib.resources import files

from fastapi.responses import FileResponse

_SCRIPT = files("plotly") / "package_data" / "plotly.min.js"


def script() -> FileResponse:
    return FileResponse(str(_SCRIPT), headers={"Cache-Control": "private, max-age=86400"})


@cache
def inline_style_ids() -> list[str]:
    """Give the ids of the inline styles that it adds for maps. It leaves out one whose id a page already has."""
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', _SCRIPT.read_text(encoding="utf-8"))
