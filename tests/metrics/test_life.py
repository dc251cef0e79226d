import math

import numpy as np
import pytest

from wearline.metrics import interval_coverage, late_share, nasa_score


def test_nasa_score_follows_its_formula_and_punishes_lateness_more():
    assert nasa_score([50, 50, 50], [60, 37, 50]) == pytest.approx(2 * (math.e - 1))
    assert nasa_score([50], [70]) > nasa_score([50], [30])


def test_late_share_counts_only_estimates_above_the_truth():
    assert late_share([10, 10, 10, 10], [11, 10, 9, 0]) == 0.25


def test_coverage_includes_the_ends_and_counts_a_missing_range_as_a_miss():
    assert interval_coverage([1, 2, 3, 4], [[1, 5], [0, 2], [4, 5], [np.nan, 9]]) == 0.5


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="one estimate for each"):
        nasa_score([1, 2], [1])
    with pytest.raises(ValueError, match=r"shape \(n, 2\)"):
        interval_coverage([1, 2], [1, 2])
