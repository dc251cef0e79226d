"""The frequencies at which a rolling bearing's defects strike."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from wearline.arrays import Floats

DEFECTS = ("outer_race", "inner_race", "ball", "cage")
EVIDENCE = tuple(f"{defect}_evidence" for defect in (*DEFECTS[:3], "no_defect"))


def defect_orders(
    rolling_elements: ArrayLike,
    element_diameter: ArrayLike,
    pitch_diameter: ArrayLike,
    contact_angle_deg: ArrayLike = 0,
) -> Floats:
    """Give a bearing's defect frequencies as multiples of the shaft's, in the order of `DEFECTS`.

    These are the kinematic formulas for rolling without slip in a fixed outer race. With n elements and
    r = element diameter / pitch diameter x cos(contact angle): outer race n (1 - r) / 2, inner race
    n (1 + r) / 2, cage (1 - r) / 2, and ball (1 - r^2) x pitch diameter / element diameter. The last is
    twice the ball's spin, since a defect on it strikes both races in each turn.

    Parameters
    ----------
    rolling_elements, element_diameter, pitch_diameter, contact_angle_deg : number or array of shape (n,)
        The diameters share any unit. NaN, for unknown, gives NaN.

    Returns
    -------
    ndarray of shape (4,) or (n, 4)
        The orders of the outer race, the inner race, the ball and the cage.

    Examples
    --------
    >>> from wearline.features import defect_orders
    >>> defect_orders(9, 0.3126, 1.537).round(3)
    array([3.585, 5.415, 4.713, 0.398])
    """
    given = (rolling_elements, element_diameter, pitch_diameter, contact_angle_deg)
    count, element, pitch, angle = np.broadcast_arrays(*(np.asarray(value, float) for value in given))
    if np.any((count < 1) | (element <= 0) | (pitch <= element) | (np.abs(angle) > 90)):
        raise ValueError(
            "a bearing needs rolling_elements >= 1, 0 < element_diameter < pitch_diameter and a contact "
            f"angle of at most 90 degrees; got {count}, {element}, {pitch} and {angle}"
        )
    r = element / pitch * np.cos(np.radians(angle))
    return np.stack([count * (1 - r) / 2, count * (1 + r) / 2, (1 - r**2) * pitch / element, (1 - r) / 2], -1)


def evidence_columns(names: Iterable[str]) -> list[list[str]]:
    """Find each channel's defect evidence among feature names, as `FaultClassifier` takes it.

    Parameters
    ----------
    names : iterable of str
        The names of the features.

    Returns
    -------
    list of list of str
        A group of names for each channel.

    Examples
    --------
    >>> from wearline.features import evidence_columns
    >>> evidence_columns(["x.rms_db", "x.ball_evidence", "y.ball_evidence", "x.no_defect_evidence"])
    [['x.ball_evidence', 'x.no_defect_evidence'], ['y.ball_evidence']]
    """
    by_channel = defaultdict(list)
    for name in names:
        channel, _, feature = name.rpartition(".")
        if feature in EVIDENCE:
            by_channel[channel].append(name)
    return list(by_channel.values())
