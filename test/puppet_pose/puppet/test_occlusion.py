import numpy as np
import pytest

from puppet_pose.puppet.occlusion import compute_z_order, find_hidden_points
from puppet_pose.puppet.topology import get_topology

TORSO, RIGHT_LOWER_ARM = 1, 4


@pytest.mark.parametrize(
    ("far_side", "is_back_view", "expected_visible_part"),
    [
        (0, False, RIGHT_LOWER_ARM),
        (1, False, RIGHT_LOWER_ARM),
        (-1, False, TORSO),
        (0, True, TORSO),
    ],
)
def test_hand_over_chest_is_visible_only_if_its_arm_is_in_front(
    body, far_side, is_back_view, expected_visible_part
):
    topology = get_topology(9)
    body[5] = 150 + 160j
    z_order = compute_z_order(topology, far_side=far_side, is_back_view=is_back_view)
    is_hidden = find_hidden_points(topology, body, 130, np.full((6, 1), body[5]), z_order)[:, 0]
    assert [part for part in (TORSO, RIGHT_LOWER_ARM) if not is_hidden[part]] == [
        expected_visible_part
    ]
