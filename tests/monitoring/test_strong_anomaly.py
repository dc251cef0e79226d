"""A strong anomaly that lasts is an alarm, with no fault model."""

import pytest


@pytest.mark.parametrize(
    ("story", "level"),
    [("..AAA", "alarm"), ("AAA", "alarm"), ("..aaaaaaaa", "watch"), ("..AaaAaaA", "watch"), ("..hNNN", "alarm")],
)
def test_it_must_be_both_strong_and_lasting(bench, story, level):
    assert bench.follow(story) == [(level, "new")]


def test_at_a_new_speed_it_is_only_a_watch(bench):
    bench.follow("...")
    assert bench.follow("NNNN") == [("watch", "new")]
    assert bench.reason() == "Unlike healthy, at a speed that is new for it: anomaly score 50, expected under 1"
