import math

import numpy as np
import pytest

from puppet_pose import State
from puppet_pose.interaction.handover import HandoverDetector

ROBOT_POINTS = np.array([(1.5, 0, 1.2), (2.0, 0, 0.8)])
FPS = 30


def detect_offers(scene, frames, detector=None):
    """Return the offer after each frame, where a frame is a list of poses."""
    detector, offers = detector or HandoverDetector(), []
    for index, poses in enumerate(frames):
        detector.update(poses, index / FPS, scene.cell_from_camera, ROBOT_POINTS)
        offers.append(detector.get_offered_hand(index / FPS))
    return offers


@pytest.mark.parametrize(("roll", "pitch"), [(0, 0), (90, 40)])
def test_extended_steady_hand_is_offered_in_the_cell_frame(create_scene, roll, pitch):
    scene = create_scene(roll=roll, pitch=pitch)

    offers = detect_offers(scene, [[scene.create_pose(right="forward")]] * 31)

    assert [offer is not None for offer in offers] == [False] * 15 + [True] * 16
    assert (offers[-1].person_id, offers[-1].side) == (1, "right")
    assert offers[-1].position == pytest.approx([0.605, -0.17, 1.43])
    assert offers[-1].cell_from_hand[:3, :3] == pytest.approx(np.eye(3), abs=1e-9)
    assert offers[-1].duration == pytest.approx(0.5)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"right": "lowered"}, id="arm_lowered"),
        pytest.param({"right": "upward"}, id="hand_raised"),
        pytest.param({"yaw": 70, "head_yaw": 0}, id="arm_turned_away"),
        pytest.param({"head_yaw": 90}, id="looking_away"),
        pytest.param({"head_angle": math.nan}, id="head_unknown"),
        pytest.param({"state": State.COASTING}, id="coasting"),
        pytest.param({"occluded": np.arange(9) == 5}, id="wrist_occluded"),
        pytest.param({"confidence": np.full(9, 0.01)}, id="wrist_unsupported"),
        pytest.param({"uncertainty_3d": 0.5}, id="uncertain"),
        pytest.param({"uncertainty_3d": math.nan}, id="uncertainty_unknown"),
        pytest.param({"body3d": None}, id="uncalibrated"),
    ],
)
def test_failed_condition_withdraws_the_offer_in_the_same_frame(scene, changes):
    offering = scene.create_pose(right="forward")
    changed = scene.create_pose(**{"right": "forward"} | changes)

    offers = detect_offers(scene, [[offering]] * 20 + [[changed]] * 40)

    assert offers[19]
    assert not any(offers[20:])


def test_hand_without_depth_is_not_offered(create_scene):
    scene = create_scene(has_depth=False)
    pose = scene.create_pose(right="sideways", yaw=60, head_yaw=0)

    assert not any(detect_offers(scene, [[pose]] * 40))


def test_offer_recovers_after_an_unknown_camera_transform(scene):
    detector, poses = HandoverDetector(), [scene.create_pose(right="forward")]

    detector.update(poses, -0.1, np.full((4, 4), np.nan), ROBOT_POINTS)

    assert detect_offers(scene, [poses] * 20, detector)[-1]


def test_moving_hand_is_not_offered(scene):
    frames = [[scene.create_pose(right="forward", y=0.02 * index - 0.4)] for index in range(40)]

    assert not any(detect_offers(scene, frames))


def test_lost_person_withdraws_the_offer_in_the_same_frame(scene):
    offers = detect_offers(scene, [[scene.create_pose(right="forward")]] * 20 + [[]])

    assert offers[-2]
    assert offers[-1] is None


@pytest.mark.parametrize(("age", "is_offered"), [(0.25, True), (0.35, False), (-60, False)])
def test_offer_expires_when_frames_stop(scene, age, is_offered):
    detector = HandoverDetector()
    stamp = detect_offers(scene, [[scene.create_pose(right="forward")]] * 20, detector)[-1].stamp

    assert (detector.get_offered_hand(stamp + age) is not None) == is_offered


def test_oldest_offer_is_kept_when_a_second_person_offers(scene):
    first = scene.create_pose(right="forward", id=2)
    second = scene.create_pose(right="forward", id=1, y=0.6)

    offers = detect_offers(scene, [[first]] * 5 + [[second, first]] * 30)

    assert {offer.person_id for offer in offers if offer} == {2}


def test_only_the_selected_person_can_offer(scene):
    poses = [scene.create_pose(selected=True, y=1.0), scene.create_pose(right="forward", id=2)]

    assert not any(detect_offers(scene, [poses] * 30))
