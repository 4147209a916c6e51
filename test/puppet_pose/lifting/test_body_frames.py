import math
from dataclasses import replace

import numpy as np
import pytest

from puppet_pose import Body3D, Joint
from puppet_pose.lifting.body_frames import compute_body_frames

RIGHT_ARM = [(-0.17, 0, 0), (-0.17, 0.28, 0), (-0.17, 0.28, -0.25)]
LEFT_ARM = [(0.17, 0, 0), (0.17, 0.28, 0), (0.17, 0.53, 0)]
LEGS = [(x, y, 0) for x in (-0.1, 0.1) for y in (0.46, 0.88, 1.29)]
PALMS = [(-0.17, 0.28, -0.32), (0.17, 0.6, 0)]
UPPER_BODY = [(0, 0.345, 0), (0, -0.19, 0), (0, 0, 0), *RIGHT_ARM, *LEFT_ARM]


def create_body(offsets):
    count = len(offsets)
    return Body3D(
        positions=np.add(offsets, (0, -0.45, 3)),
        velocities=np.zeros((count, 3)),
        uncertainty=np.zeros(count),
        from_depth=np.ones(count, bool),
    )


@pytest.mark.parametrize("legs", [[], LEGS], ids=["upper", "full"])
def test_frames_are_named_and_oriented_as_in_rep_155(standing_pose, legs):
    body = create_body(UPPER_BODY + legs + PALMS)

    camera_from_body, links = compute_body_frames(standing_pose, body)

    # Forward is toward the camera, and the person's left is image right.
    expected = np.array([[0, 1, 0, 0], [0, 0, -1, 0.01], [-1, 0, 0, 3]])
    assert camera_from_body[:3] == pytest.approx(expected)
    assert (camera_from_body @ links["head"])[:3, 0] == pytest.approx([1, 0, 0])
    wrist = (camera_from_body @ links["l_wrist"])[:3, 3]
    assert wrist == pytest.approx(body.positions[Joint.LEFT_WRIST])
    assert links["r_shoulder"][:3, 3] == pytest.approx([0, -0.17, 0.46])
    assert {"waist", "torso", "r_elbow"} < links.keys()
    assert ({"l_hip", "r_knee", "l_ankle"} < links.keys()) == bool(legs)


def test_hand_frames_are_at_the_palms_with_x_along_the_forearm(standing_pose):
    _, links = compute_body_frames(standing_pose, create_body(UPPER_BODY + PALMS))

    assert links["r_hand"][:3] == pytest.approx(np.c_[np.eye(3), (0.32, -0.17, 0.18)])
    assert links["l_hand"][:3, 0] == pytest.approx([0, 0, -1])
    assert np.linalg.det(links["l_hand"]) == pytest.approx(1)


def test_mirrored_image_reverses_the_head_yaw(standing_pose):
    body = create_body(UPPER_BODY + PALMS)
    pose = replace(standing_pose, keypoints=standing_pose.keypoints * (-1, 1), body3d=body)

    camera_from_body, links = compute_body_frames(pose, body)

    assert (camera_from_body @ links["head"])[:3, 0] == pytest.approx([-1, 0, 0])


def test_collapsed_body_has_valid_rotations(standing_pose):
    pose = replace(standing_pose, head_angle=math.nan)

    camera_from_body, links = compute_body_frames(pose, create_body(np.zeros((17, 3))))

    assert np.linalg.det([camera_from_body, *links.values()]) == pytest.approx(1)
