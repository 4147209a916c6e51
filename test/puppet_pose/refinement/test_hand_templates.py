import cv2
import numpy as np
import pytest

from puppet_pose.image.frame import Frame
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.hand_templates import HandTemplateMatcher

TOPOLOGY, SCALE, FRAME_INTERVAL = get_topology(9), 130, 0.1
LOW_VARIANCE, HIGH_VARIANCE = np.full(9, 0.05**2), np.full(9, 0.5**2)


@pytest.fixture
def occluded_frame(synthetic_image):
    """The synthetic person behind a bar that hides its right forearm."""
    return Frame(
        cv2.rectangle(synthetic_image.copy(), (30, 170), (125, 299), (60, 60, 60), cv2.FILLED)
    )


@pytest.fixture
def displaced_body(body):
    """The body after the bar has displaced its right wrist."""
    return np.where(np.arange(9) == 5, body + 60, body)


def make_matcher_after_occlusion(
    synthetic_image,
    occluded_frame,
    body,
    displaced_body,
    *,
    variance=LOW_VARIANCE,
    elapsed_time=0.5,
):
    matcher = HandTemplateMatcher(TOPOLOGY)
    assert (
        matcher.update_templates(Frame(synthetic_image), body, SCALE, variance, FRAME_INTERVAL)
        == []
    )
    for _ in range(round(elapsed_time / FRAME_INTERVAL)):
        assert (
            matcher.update_templates(
                occluded_frame, displaced_body, SCALE, HIGH_VARIANCE, FRAME_INTERVAL
            )
            == []
        )
    return matcher


def test_hand_is_recovered_near_its_position_before_occlusion(
    synthetic_image, occluded_frame, body, displaced_body
):
    matcher = make_matcher_after_occlusion(synthetic_image, occluded_frame, body, displaced_body)
    [limb] = matcher.update_templates(
        Frame(np.roll(synthetic_image, -13, axis=1)),
        displaced_body,
        SCALE,
        HIGH_VARIANCE,
        FRAME_INTERVAL,
    )
    assert limb.joints.tolist() == [4, 5]
    np.testing.assert_allclose(limb.positions, body[4:6] - 13, atol=4)


def test_wrist_at_matched_position_is_not_reset(synthetic_image, occluded_frame, body):
    matcher = make_matcher_after_occlusion(synthetic_image, occluded_frame, body, body)
    assert (
        matcher.update_templates(Frame(synthetic_image), body, SCALE, HIGH_VARIANCE, FRAME_INTERVAL)
        == []
    )


@pytest.mark.parametrize("arguments", [{"variance": HIGH_VARIANCE}, {"elapsed_time": 2}])
def test_uncertain_or_expired_template_recovers_nothing(
    synthetic_image, occluded_frame, body, displaced_body, arguments
):
    matcher = make_matcher_after_occlusion(
        synthetic_image, occluded_frame, body, displaced_body, **arguments
    )
    assert (
        matcher.update_templates(
            Frame(synthetic_image), displaced_body, SCALE, HIGH_VARIANCE, FRAME_INTERVAL
        )
        == []
    )


def test_only_missing_limb_yields_candidate_at_stored_position(
    synthetic_image, occluded_frame, body, displaced_body
):
    assert len(HandTemplateMatcher(TOPOLOGY).make_candidates(body)) == 0
    candidates = make_matcher_after_occlusion(
        synthetic_image, occluded_frame, body, displaced_body
    ).make_candidates(displaced_body)
    np.testing.assert_allclose(candidates[-1], body)


def test_swap_left_right_moves_template_to_opposite_limb(
    synthetic_image, occluded_frame, body, displaced_body
):
    matcher = make_matcher_after_occlusion(synthetic_image, occluded_frame, body, displaced_body)
    matcher.swap_left_right()
    [limb] = matcher.update_templates(
        Frame(synthetic_image),
        displaced_body[TOPOLOGY.mirrored_joints],
        SCALE,
        HIGH_VARIANCE,
        FRAME_INTERVAL,
    )
    assert limb.joints.tolist() == [7, 8]
