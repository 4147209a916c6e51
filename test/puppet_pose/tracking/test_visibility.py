import numpy as np
import pytest

from puppet_pose.image.frame import Frame
from puppet_pose.puppet.occlusion import compute_z_order
from puppet_pose.puppet.topology import get_topology
from puppet_pose.skeleton import Joint
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.visibility import JointEvidence, Visibility

WRIST = Joint.RIGHT_WRIST
IMAGE = np.zeros((1000, 1000), np.uint8)


def get_wrist_visibility(body, support, *, visibility=None, mask=None, is_back_view=False):
    evidence = JointEvidence(9, is_manual=False)
    evidence.record_detection(np.full(9, support), visibility and np.full(9, visibility), 10.0)
    z_order = compute_z_order(get_topology(9), far_side=0, is_back_view=is_back_view)
    evidence.update_visibility(Frame(IMAGE, mask=mask), ScaledBody(body, 130.0), 0, z_order)
    return evidence.visibility[WRIST]


@pytest.mark.parametrize(
    ("support", "visibility", "expected"),
    [
        (0.9, None, Visibility.VISIBLE),
        (0.05, None, Visibility.HIDDEN),
        (0.9, 0.2, Visibility.HIDDEN),
        (0.05, 0.9, Visibility.VISIBLE),
    ],
)
def test_detector_visibility_takes_precedence_over_support(body, support, visibility, expected):
    assert get_wrist_visibility(body, support, visibility=visibility) == expected


@pytest.mark.parametrize(
    ("mask_distance", "expected"),
    [(0.0, Visibility.MASKED), (0.4, Visibility.HIDDEN), (1.0, Visibility.VISIBLE)],
)
def test_weakly_supported_joint_is_hidden_only_near_the_mask(body, mask_distance, expected):
    mask = np.zeros_like(IMAGE)
    mask[round(body[WRIST].imag + mask_distance * 130) :] = 1
    assert get_wrist_visibility(body, 0.25, mask=mask) == expected


def test_joint_beyond_the_edge_is_outside_the_image(body):
    assert get_wrist_visibility(body - 100, 0.9) == Visibility.OUTSIDE_IMAGE


@pytest.mark.parametrize(
    ("is_back_view", "wrist_x", "support", "expected"),
    [
        (True, 160, 0.7, Visibility.HIDDEN),
        (True, 160, 0.95, Visibility.VISIBLE),
        (True, 90, 0.7, Visibility.VISIBLE),
        (False, 160, 0.7, Visibility.VISIBLE),
    ],
)
def test_wrist_behind_the_torso_needs_strong_support(
    body, is_back_view, wrist_x, support, expected
):
    body[WRIST] = wrist_x + 170j
    assert get_wrist_visibility(body, support, is_back_view=is_back_view) == expected
