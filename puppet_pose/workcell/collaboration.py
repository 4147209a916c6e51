"""The operator's part of the foreground, in the collaborative mode."""

import numpy as np

from puppet_pose.arrays import Flags
from puppet_pose.workcell.closest_pair import (
    ClosestPairFinder,
    Segments,
    assign_person,
    get_nearest_pair,
)
from puppet_pose.workcell.person import Person
from puppet_pose.workcell.separation_result import ClosestPair

_BODY_MARGIN = 0.17
"""How far a point may lie outside the operator's capsules, for the pose's error and latency."""
_LEG_RADIUS = 0.4
_CORE_RADIUS_FRACTION = 0.7
"""The pose's radii include loose clothing, which the depth points already show."""


def measure_operator(
    operator: Person, surfaces: Segments, finder: ClosestPairFinder
) -> tuple[Flags, ClosestPair | None]:
    """Return which `surfaces` are the operator's, and the closest pair that is not on an arm."""
    capsules, points = operator.capsules, surfaces.starts
    is_arm = np.array([name.endswith(("_arm", "_hand")) for name in capsules.names])
    distances = capsules.compute_distances(points)
    arm_distances, body_distances = distances[is_arm].min(axis=0), distances[~is_arm].min(axis=0)
    offsets = points - operator.position
    is_leg = (np.hypot(offsets[:, 0], offsets[:, 1]) < _LEG_RADIUS) & (offsets[:, 2] < 0)
    is_on_arm = arm_distances < np.minimum(body_distances + _BODY_MARGIN / 2, _BODY_MARGIN)
    is_on_body = (body_distances < _BODY_MARGIN) | is_leg
    # The far side of the head and torso is not visible, so their capsules count too.
    core = Segments.from_capsules(capsules).select_rows(np.isin(capsules.names, ("head", "torso")))
    core = core._replace(margins=core.margins * _CORE_RADIUS_FRACTION)
    parts = core, surfaces.select_rows(is_on_body & ~is_on_arm)
    pair = get_nearest_pair(map(finder.measure_segments, parts))
    return is_on_body | is_on_arm, assign_person(pair, operator)
