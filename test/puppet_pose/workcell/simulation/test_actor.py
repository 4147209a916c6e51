import itertools
import math

import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.skeleton import Joint
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import ARM_LENGTH, RIGHT_PALM, Posture
from puppet_pose.workcell.simulation.paths import BODY_CLEARANCE, is_position_free, plan_path
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box, Room


def test_actor_walks_at_given_speed_and_exists_only_during_script():
    actor = Actor((0, 0), 2.0).walk_to((3, 0), speed=1.5)

    assert actor.compute_state(3.0).joints[Joint.BELLY, :2] == pytest.approx([1.5, 0])
    assert actor.compute_state(1.9) is None
    assert actor.compute_state(4.0) is None


@pytest.mark.parametrize(
    ("posture", "expected_height"),
    [(Posture.STANDING, 1.75), (Posture.CROUCHING, 1.03), (Posture.LYING, 0.23)],
)
def test_posture_has_expected_height_and_touches_floor(posture, expected_height):
    capsules = Actor((0, 0), posture=posture).wait(1).compute_state(0).solid.capsules

    heights = capsules.ends[..., 2] - FLOOR_Z

    assert (heights + capsules.radii[:, None]).max() == pytest.approx(expected_height, abs=0.02)
    assert (heights - capsules.radii[:, None]).min() == pytest.approx(0, abs=0.02)


def test_palm_reaches_near_target_and_stops_at_arm_length_for_far_target():
    near = Actor((0, 0)).reach_to((0.4, -0.2, 0.5)).wait(1).compute_state(1.5).joints
    far = Actor((0, 0)).reach_to((3, 0, 0.5)).wait(1).compute_state(1.5).joints

    assert near[RIGHT_PALM] == pytest.approx([0.4, -0.2, 0.5])
    assert math.dist(far[RIGHT_PALM], far[Joint.RIGHT_SHOULDER]) == pytest.approx(ARM_LENGTH)


def test_path_keeps_clearance_from_furniture():
    room = Room((Box.from_footprint((1.5, 0), (0.1, 3, 2)),))

    waypoints = [(3, 0), *plan_path(room, (3, 0), (-2, 0))]

    assert waypoints[-1] == (-2, 0)
    for start, end in itertools.pairwise(waypoints):
        for point in np.linspace(start, end, 50):
            assert is_position_free(room.boxes, point, BODY_CLEARANCE)


def test_path_through_closed_wall_raises_input_error():
    room = Room((Box.from_footprint((1.5, 0), (0.1, 20, 2)),))

    with pytest.raises(InputError, match="blocks every path"):
        plan_path(room, (3, 0), (-2, 0))
