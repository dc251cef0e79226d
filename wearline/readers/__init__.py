"""Bytes to signals, tables and sheets. A file that cannot be read raises `BadFileError`."""

from typing import TYPE_CHECKING

from wearline.importing import lazy_exports
from wearline.readers._guards import read_file, refuse_oversize
from wearline.readers._names import (
    canonical,
    is_left_out,
    natural_order,
    normalized_name,
    read_name_time,
    sheet_kind,
    time_in_name,
)

if TYPE_CHECKING:
    from wearline.readers._export import escape_formulas
    from wearline.readers._parts import TablePart, table_parts
    from wearline.readers._sheet import Sheet, read_sheet
    from wearline.readers._stops import STOPPED_FRACTION, find_drive_columns
    from wearline.readers._suggest import suggest_settings
    from wearline.readers._table import Table, read_table
    from wearline.readers._waveform import Waveform, read_waveform

__all__ = [
    "STOPPED_FRACTION",
    "Sheet",
    "Table",
    "TablePart",
    "Waveform",
    "canonical",
    "escape_formulas",
    "find_drive_columns",
    "is_left_out",
    "natural_order",
    "normalized_name",
    "read_file",
    "read_name_time",
    "read_sheet",
    "read_table",
    "read_waveform",
    "refuse_oversize",
    "sheet_kind",
    "suggest_settings",
    "table_parts",
    "time_in_name",
]

# Loaded on first use, so that listing an inbox costs no import of NumPy, Arrow or pandas.
_ON_FIRST_USE = {
    "STOPPED_FRACTION": "_stops",
    "Sheet": "_sheet",
    "Table": "_table",
    "TablePart": "_parts",
    "Waveform": "_waveform",
    "escape_formulas": "_export",
    "find_drive_columns": "_stops",
    "read_sheet": "_sheet",
    "read_table": "_table",
    "read_waveform": "_waveform",
    "suggest_settings": "_suggest",
    "table_parts": "_parts",
}

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _ON_FIRST_USE)
