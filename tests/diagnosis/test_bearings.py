"""Bearings by name, geometry and orders, and the severity zones."""

import pytest

from wearline.diagnosis import MACHINE_CLASSES, Bearing, Zones, catalogue


@pytest.mark.parametrize(
    ("text", "published"),
    [
        *((name, [3.5848, 5.4152, 4.7135, 0.39828]) for name in ("6205", "SKF 6205-2RS JEM", "6205zz", "9,7.94,39.04")),
        ("6203", [3.0530, 4.9469, 3.9874, 0.3817]),
        ("ZA-2115", [7.09, 8.91, 8.40, 0.443]),
    ],
)
def test_orders_are_those_that_the_rigs_publish(text, published):
    assert list(Bearing.parse(text).orders.values()) == pytest.approx(published, rel=2e-3)


@pytest.mark.parametrize("ball", ["ball=4.714", "BSF=4.714", "BSF=2.357"])
def test_a_makers_ball_frequency_may_be_the_spin_or_twice_it(ball):
    assert Bearing.parse(f"BPFO=3.585; BPFI=5.415; {ball}; FTF=0.398") == Bearing(3.585, 5.415, 4.714, 0.398)


def test_every_entry_obeys_the_kinematics_of_a_bearing():
    for entry in catalogue():
        bearing = entry["bearing"]
        elements = bearing.outer_race + bearing.inner_race
        assert elements == pytest.approx(round(elements), abs=0.01), entry
        assert bearing.outer_race == pytest.approx(elements * bearing.cage, rel=3e-3), entry
        assert entry["source"]


def test_a_plants_own_bearing_comes_before_the_catalogue():
    assert Bearing.parse("6205", {"6205": "8,8,40"}).outer_race == pytest.approx(3.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7310", "not in the catalogue"),
        ("62050", "not in the catalogue"),
        ("6204", "differ inside"),
        ("7.94,39.04,9", "number of rolling elements"),
        ("9;7,94;39", "not in the catalogue"),
        ("outer=3.5,inner=5.4", "four orders"),
        ("outer=3.5x,inner=5.4,ball=4.7,cage=0.4", "not a number"),
        ("outer=107,inner=162,ball=141,cage=11.9", "not in Hz"),
    ],
)
def test_what_cannot_be_a_bearing_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        Bearing.parse(text)


def test_zones_have_the_standards_boundaries():
    zones = Zones.of("Group 2, rigid")
    assert "".join(map(zones.zone, [1.4, 1.5, 2.8, 2.9, 4.5, 4.6])) == "ABBCCD"
    assert "zone D of ISO 10816-7" in Zones.of("pump 1 small").describe(6.7)
    assert all(each.b_mm_s < each.c_mm_s < each.d_mm_s for each in MACHINE_CLASSES.values())
    with pytest.raises(ValueError, match="group_1_rigid"):
        Zones.of("class II")
