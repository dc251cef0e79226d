"""Text made safe for a spreadsheet."""

import re

import pandas as pd

# A signed number is no formula, and stays a number. https://owasp.org/www-community/attacks/CSV_Injection
_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]\d*\.?\d+\Z)[-+=@\uff0b\uff0d\uff1d\uff20]")
# Where the list separator is not a comma, a spreadsheet starts a new cell inside the text.
_INNER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?=[ "]*[-+=@])""")


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text or header that a spreadsheet would run as a formula."""
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OU":
            changes = {text: _escaped(text) for text in column.dropna().unique() if _escaped(text) != text}
            if changes:
                safe.isetitem(position, column.astype(object).replace(changes).astype("str"))
    return safe.rename(columns=_escaped)


def _escaped(value: object) -> object:
    if not isinstance(value, str):
        return value
    return ("'" if _FORMULA.match(value) else "") + _INNER_FORMULA.sub("'", value)
