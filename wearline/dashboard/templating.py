"""The templates, with the filters and names that they use."""

from jinja2 import Environment, PackageLoader

from wearline.backtest import wording as backtest_wording
from wearline.dashboard import chart_library, drawings, timelines, wording
from wearline.models import KINDS, kinds_by_rank
from wearline.monitoring.states import STATES

templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True)
templates.filters |= wording.FILTERS
templates.globals |= {
    "STATES": STATES,
    "KINDS": KINDS,
    "kinds_by_rank": kinds_by_rank,
    "inline_style_ids": chart_library.inline_style_ids,
    "backtest_wording": backtest_wording,
    "timelines": timelines.timelines,
    "frame": drawings,
}
