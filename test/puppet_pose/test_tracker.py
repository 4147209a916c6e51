"""The tracker on the demo clip, through its public interface."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from puppet_pose import Camera, Config, InputError, State, Tracker
from puppet_pose.detectors.answering import answer
from puppet_pose.detectors.factory import make_detector
from puppet_pose.detectors.fmp import FmpDetector
from puppet_pose.image.frame import Frame
from puppet_pose.motion.flow import FlowEstimator, compute_flow_window
from puppet_pose.skeleton import MIRRORED


def track_images(tracker, images, *, first_index=0, **options):
    return [
        tracker.update(image, (first_index + i) / 30, **options) for i, image in enumerate(images)
    ]


def compute_agreement(poses, reference):
    """Return the fraction of arm joints that lie within 0.2 body scales of the reference's."""
    pairs = zip(poses, reference, strict=True)
    errors = [
        np.linalg.norm(a.keypoints[3:9] - b.keypoints[3:9], axis=1) / b.scale for a, b in pairs
    ]
    return np.mean(np.array(errors) < 0.2)


def test_the_person_is_tracked_with_one_id(baseline_poses):
    assert {(pose.id, pose.selected, pose.state) for pose in baseline_poses} == {
        (1, False, State.MEASURED)
    }
    assert (
        np.ptp([pose.keypoints[5] for pose in baseline_poses], axis=0).max()
        > baseline_poses[0].scale
    )


@pytest.mark.parametrize(("detector", "min_agreement"), [("blazepose", 0.93), ("fmp", 0.65)])
def test_manual_start_with_a_missing_wrist_tracks_the_person(
    demo_frames, baseline_poses, detector, min_agreement
):
    tracker = Tracker(Config(detector=detector, start="manual"))
    assert tracker.update(demo_frames[0], 0.0) == []
    keypoints = baseline_poses[0].keypoints.copy()
    keypoints[5] = np.nan
    tracker.initialize(demo_frames[0], keypoints)
    poses = [pose for (pose,) in track_images(tracker, demo_frames)]
    assert all(pose.selected for pose in poses)
    assert compute_agreement(poses, baseline_poses) > min_agreement


def test_swapped_start_is_corrected_within_half_a_second(demo_frames, baseline_poses):
    tracker = Tracker()
    tracker.initialize(demo_frames[0], baseline_poses[0].keypoints[MIRRORED[:9]])
    poses = [pose for (pose,) in track_images(tracker, demo_frames)]
    assert compute_agreement(poses[15:], baseline_poses[15:]) > 0.9


def test_the_full_body_has_its_ankles_below_its_hips(demo_frames):
    (pose,) = Tracker(Config(body="full")).update(demo_frames[0], 0.0)
    assert pose.keypoints.shape == (15, 2)
    assert (pose.keypoints[[11, 14], 1] > pose.keypoints[[9, 12], 1] + 0.7 * pose.scale).all()


def test_fully_masked_person_coasts_and_is_lost(demo_frames):
    tracker, full_mask = Tracker(), np.ones((8, 8), bool)
    for index, image in enumerate(demo_frames[:10]):
        assert tracker.update(image, index / 30)
    results = [
        tracker.update(demo_frames[9], index / 30, mask=full_mask) for index in range(10, 70)
    ]
    assert all(pose.occluded.all() for poses in results for pose in poses)
    states = [pose.state for poses in results for pose in poses]
    assert set(states[states.index(State.COASTING) :]) == {State.COASTING}
    assert states.index(State.COASTING) < 15
    assert not results[-1]


def test_a_masked_wrist_is_occluded_and_grows_uncertain(demo_frames, baseline_poses):
    tracker = Tracker()
    (visible,) = track_images(tracker, [demo_frames[0]] * 3)[-1]
    mask = np.zeros(demo_frames[0].shape[:2], np.uint8)
    cv2.circle(
        mask, visible.keypoints[5].astype(int).tolist(), int(0.3 * visible.scale), 1, cv2.FILLED
    )
    (hidden,) = track_images(tracker, [demo_frames[0]] * 20, first_index=3, mask=mask)[-1]
    assert hidden.occluded[5] and not hidden.occluded[8]
    assert hidden.confidence[5] < 0.5 < visible.confidence[5]
    assert hidden.uncertainty[5] > 2 * visible.uncertainty[5]


@pytest.mark.parametrize("delay", [1, 3])
def test_external_flow_and_delayed_answers_give_similar_poses(demo_frames, baseline_poses, delay):
    tracker, detector, estimator = Tracker(), make_detector(Config()), FlowEstimator()
    queue, poses = [[]] * delay, []
    for index, image in enumerate(demo_frames):
        flow = None
        if window := tracker.flow_window:
            frames = Frame(demo_frames[index - 1]), Frame(image)
            flow = estimator.estimate_flow(
                *frames, window, since=(index - 1) / 30, until=index / 30
            )
        poses += tracker.update(image, index / 30, flow=flow, answers=queue.pop(0))
        queue.append([answer(detector, request) for request in tracker.requests])
    # The first pose follows a search and a confirmation, and is stale until the next response.
    assert len(poses) == len(demo_frames) - 2 * delay
    assert compute_agreement(poses[delay:], baseline_poses[3 * delay :]) > 0.85
    assert tracker.counts["own_flow"] == tracker.counts["own_detection"] == 0


def test_flow_window_covers_a_tentative_track(demo_frames, baseline_poses):
    tracker, detector, responses = Tracker(), make_detector(Config()), []
    for index in range(3):
        assert tracker.flow_window is None
        assert tracker.update(demo_frames[0], index / 30, answers=responses) == []
        responses = [
            replace(
                response, detections=tuple(replace(one, score=0.5) for one in response.detections)
            )
            for response in (answer(detector, request) for request in tracker.requests)
        ]
    assert tracker.flow_window is not None
    points = tracker.flow_window.from_image(baseline_poses[0].keypoints)
    assert (points > 0).all()
    assert (points < (tracker.flow_window.width, tracker.flow_window.height)).all()


def test_detect_callback_gives_the_poses_of_the_local_detector(demo_frames, baseline_poses):
    tracker, detector = Tracker(), make_detector(Config())
    results = track_images(
        tracker,
        demo_frames[:20],
        detect=lambda requests: [answer(detector, one) for one in requests],
    )
    np.testing.assert_array_equal(results[-1][0].keypoints, baseline_poses[19].keypoints)
    assert tracker.counts["own_detection"] == 0


def test_unanswered_requests_expire_and_are_counted(demo_frames):
    tracker = Tracker()
    for stamp in (0.0, 1.0, 2.1):
        tracker.update(demo_frames[0], stamp, answers=[])
    assert tracker.counts["expired_request"] == 1 and len(tracker.requests) == 1


def test_detector_object_brings_its_own_parameters(demo_frames, baseline_poses):
    keypoints = []
    for tracker in (Tracker(Config(detector="fmp")), Tracker(detector=FmpDetector())):
        tracker.initialize(demo_frames[0], baseline_poses[0].keypoints)
        keypoints.append(track_images(tracker, demo_frames[:10])[-1][0].keypoints)
    np.testing.assert_array_equal(*keypoints)


@pytest.mark.parametrize("turn_count", [1, 2, 3])
def test_rotated_camera_gives_the_upright_joints(demo_frames, baseline_poses, turn_count):
    poses = []
    for (pose,) in track_images(
        Tracker(), [np.rot90(image, turn_count) for image in demo_frames[:30]]
    )[15:]:
        keypoints, sides = pose.keypoints, np.rot90(demo_frames[0], turn_count).shape[:2]
        for turn in range(turn_count):
            keypoints = np.column_stack([sides[turn % 2] - 1 - keypoints[:, 1], keypoints[:, 0]])
        poses.append(replace(pose, keypoints=keypoints))
    assert compute_agreement(poses, baseline_poses[15:30]) > 0.9


@pytest.mark.parametrize("is_manual", [False, True])
def test_mirrored_camera_setting_restores_the_sides_in_2d_and_3d(
    demo_frames, baseline_poses, is_manual
):
    camera = Camera(np.array([[500, 0, 179.5], [0, 500, 320], [0, 0, 1]]))
    (expected,) = track_images(Tracker(), demo_frames[:10], camera=camera)[-1]
    tracker, images = (
        Tracker(Config(mirrored_camera=True)),
        [image[:, ::-1] for image in demo_frames[:10]],
    )
    if is_manual:
        tracker.initialize(images[0], baseline_poses[0].keypoints * (-1, 1) + (359, 0))
    (pose,) = track_images(tracker, images, camera=camera)[-1]

    unflipped = replace(pose, keypoints=pose.keypoints * (-1, 1) + (359, 0))
    assert compute_agreement([unflipped], [expected]) > 0.8
    np.testing.assert_allclose(
        pose.body3d.positions[:, 0], expected.body3d.positions[:, 0], atol=0.1
    )


def test_joints_behind_a_box_are_occluded_without_a_mask(demo_frames, baseline_poses):
    image, (x, y) = demo_frames[0].copy(), baseline_poses[0].keypoints[5].astype(int)
    image[y - 25 : y + 40, x - 30 : x + 25] = (60, 110, 160)
    (pose,) = track_images(Tracker(), [image] * 15)[-1]
    assert pose.occluded[5] and pose.confidence[5] <= 0.3
    assert not pose.occluded[[3, 6, 7]].any()


def test_delayed_detector_gets_more_requests_than_a_local_one(demo_frames):
    config = Config(detection_rate=1000)
    local, delayed, detector, answers = Tracker(config), Tracker(config), make_detector(config), []
    track_images(local, demo_frames)
    for index, image in enumerate(demo_frames):
        delayed.update(image, index / 30, answers=answers)
        answers = [answer(detector, request) for request in delayed.requests]
    assert delayed.counts["given_detection"] > 1.2 * local.counts["own_detection"]


def test_flow_between_other_frames_is_not_used(demo_frames, baseline_poses):
    window = compute_flow_window(
        baseline_poses[0].keypoints[None], np.array([baseline_poses[0].scale])
    )
    flow = FlowEstimator().estimate_flow(
        Frame(demo_frames[0]), Frame(demo_frames[9]), window, since=0, until=0.3
    )
    poses = track_images(Tracker(), demo_frames[:3], flow=flow)
    np.testing.assert_array_equal(poses[2][0].keypoints, baseline_poses[2].keypoints)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tracker, image: tracker.update(image, float("nan")), "finite number of seconds"),
        (lambda tracker, image: tracker.update(image, "now"), "finite number of seconds"),
        (lambda tracker, image: tracker.update(image / 255, 9.0), "uint8"),
        (lambda tracker, image: tracker.update(image, 9.0, channels="yuv"), "bgr or rgb"),
        (lambda tracker, image: tracker.update(image, 9.0, mask=image), "mask must be"),
        (lambda tracker, image: tracker.update(image, 9.0, camera=np.eye(3)), "must be a Camera"),
        (lambda tracker, image: tracker.initialize(image, np.ones((9, 2))), "coincide"),
        (lambda tracker, image: tracker.select((900, 5)), "outside the 360x640 image"),
        (lambda tracker, image: tracker.select("middle"), "two numbers"),
        (lambda tracker, image: tracker.configure(Config(body="full")), "body cannot change"),
    ],
)
def test_invalid_call_raises_input_error_and_changes_nothing(
    demo_frames, baseline_poses, call, message
):
    tracker = Tracker()
    tracker.update(demo_frames[0], 0.0)
    with pytest.raises(InputError, match=message):
        call(tracker, demo_frames[1])
    (pose,) = tracker.update(demo_frames[1], 1 / 30)
    np.testing.assert_array_equal(pose.keypoints, baseline_poses[1].keypoints)
