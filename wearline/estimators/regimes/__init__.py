"""Operating regimes: what speed, load or mode does to the sensors."""

from wearline.estimators.regimes._conditions import Condition, find_conditions
from wearline.estimators.regimes._levels import interpolate_levels

__all__ = ["Condition", "find_conditions", "interpolate_levels"]
