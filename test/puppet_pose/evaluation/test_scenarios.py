"""The scenarios' scoring rules, with a scripted tracker whose correct score is known."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from puppet_pose.evaluation.clips import Clip
from puppet_pose.evaluation.scenarios import detection, identity, occlusion
from puppet_pose.evaluation.scenarios.composition import ComposedFrame, SceneComposer
from puppet_pose.evaluation.scenarios.identity import CrossingOutcome
from puppet_pose.evaluation.scenarios.stills import load_stills
from puppet_pose.skeleton import COCO_LIMBS, SHOULDERS, Joint

RIGHT_ARM = np.array([(-30, 0), (-70, 30), (-70, 90)])
RIGHT_LEG = np.array([(-30, 80), (-30, 130), (-30, 180)])
TRUNK = [(0, 60), (0, -30), (0, 0)]
BODY = np.vstack([TRUNK, RIGHT_ARM, RIGHT_ARM * (-1, 1), RIGHT_LEG, RIGHT_LEG * (-1, 1)]) + 100.0
"""A body with a torso length of 100 pixels, and its neck at (100, 100)."""
IMAGE = np.zeros((300, 700, 3), np.uint8)


class ScriptedTracker:
    """Returns `create_poses(frame_index)` for each frame since the last reset."""

    def __init__(self, create_poses):
        self._create_poses = create_poses

    def reset(self):
        self._frame_index = -1

    def select(self, point):
        self.selected_point = point

    def update(self, image, stamp):
        self._frame_index += 1
        return self._create_poses(self._frame_index)


def create_pose(keypoints, *, selected=False, occluded=None):
    return SimpleNamespace(keypoints=keypoints, selected=selected, occluded=occluded)


def create_clip(frame_count=3):
    labels = np.tile(BODY, (frame_count, 1, 1))
    is_in_image = np.ones((frame_count, 15), bool)
    return Clip(name="", video_path=Path(), fps=10, labels=labels, is_in_image=is_in_image)


def create_person_row(x_offset, *, flag=2, box_size=200):
    coco = np.zeros((17, 3))
    coco[COCO_LIMBS, :2], coco[COCO_LIMBS, 2] = BODY[3:] + np.array([x_offset, 0]), flag
    return {"keypoints": coco.tolist(), "box": [x_offset, 0, x_offset + box_size, box_size]}


@pytest.fixture
def still(tmp_path):
    """Two scored people, then one with hidden shoulders and one who is too small."""
    people = [create_person_row(0), create_person_row(200), create_person_row(400, flag=1)]
    people.append(create_person_row(600, box_size=74))
    row = {"file": "scene.png", "split": "train", "people": people, "boxes": people}
    (tmp_path / "labels.json").write_text(json.dumps([row]))
    cv2.imwrite(str(tmp_path / "scene.png"), IMAGE)
    return load_stills(tmp_path)[0]


def test_scene_score_separates_first_frame_last_frame_and_invented_poses(still):
    first_poses = [create_pose(BODY + np.array([39, 0])), create_pose(BODY + np.array([241, 0]))]
    last_poses = [create_pose(BODY + shift) for shift in np.array([(200, 0), (400, 0), (0, 150)])]
    tracker = ScriptedTracker(lambda index: last_poses if index == 14 else first_poses)

    score = detection.score_scene(tracker, still)

    assert score.is_found_at_once.tolist() == [True, False]
    assert score.is_found.tolist() == [False, True]
    assert score.is_invented.tolist() == [False, False, True]


def test_scene_without_poses_has_nobody_found_or_invented(still):
    score = detection.score_scene(ScriptedTracker(lambda index: []), still)

    assert (score.is_found.tolist(), score.is_invented.size) == ([False, False], 0)


def test_pose_matches_one_person_in_either_shoulder_order():
    labelled = np.array([BODY[SHOULDERS], BODY[SHOULDERS] + 1])

    is_matched = detection.match_shoulders(labelled[:1, ::-1], labelled, np.full(2, 5.0))

    assert is_matched.sum() == 1


def test_presenter_joints_are_correct_within_twenty_pixels(still):
    keypoints = BODY + np.array([19, 0])
    keypoints[Joint.LEFT_WRIST, 0] += 2

    is_correct = detection.score_presenter(
        ScriptedTracker(lambda _: [create_pose(keypoints)]), still
    )

    assert is_correct.tolist() == [True] * 5 + [False]


@pytest.mark.parametrize(
    ("selected_frames", "expected_result"),
    [
        pytest.param(range(99), [True] * 15, id="recognised"),
        pytest.param(range(46), [False] * 15, id="lost"),
        pytest.param([], None, id="never_selected"),
    ],
)
def test_reidentification_reports_selection_after_absence(selected_frames, expected_result):
    tracker = ScriptedTracker(lambda index: [create_pose(BODY, selected=index in selected_frames)])
    view = ComposedFrame(IMAGE, BODY[None])

    assert identity.run_reidentification(tracker, view, view) == expected_result


@pytest.mark.parametrize(
    ("person_before", "person_after", "expected_outcome"),
    [
        (0, 0, CrossingOutcome.KEPT),
        (0, 1, CrossingOutcome.SWITCHED),
        (0, None, CrossingOutcome.LOST),
        (None, None, CrossingOutcome.NOT_SELECTED),
    ],
)
@pytest.mark.parametrize("seed", [0, 9])
def test_crossing_outcome_follows_selected_person(
    seed, person_before, person_after, expected_outcome
):
    composer = SceneComposer(create_clip(), [IMAGE] * 3, (640, 360))
    frames = list(identity.compose_crossing(composer, seed))

    def create_poses(index):
        person = person_before if index < len(frames) / 2 else person_after
        return (
            [] if person is None else [create_pose(frames[index].keypoints[person], selected=True)]
        )

    assert identity.run_crossing(ScriptedTracker(create_poses), frames, 10) is expected_outcome


def test_composed_labels_lie_on_their_person_and_source_person_is_removed():
    image = IMAGE.copy()
    cv2.circle(image, (100, 100), 5, (255, 255, 255), cv2.FILLED)
    composer = SceneComposer(create_clip(), [image] * 3, (640, 360))

    (frame,) = composer.compose_grid(2, 1, scale=0.5, frame_count=1)

    centroids = cv2.connectedComponentsWithStats(frame.image[..., 0] // 128)[3][1:]
    np.testing.assert_allclose(centroids, frame.keypoints[:, Joint.NECK], atol=1)


def test_occlusion_score_separates_hidden_and_visible_joints():
    is_flagged = np.isin(np.arange(15), [Joint.RIGHT_WRIST, Joint.LEFT_SHOULDER])
    pose = create_pose(BODY, occluded=is_flagged)
    tracker = ScriptedTracker(lambda index: [pose] if index < 2 else [])

    score = occlusion.score_occlusion(
        tracker, create_clip(), [IMAGE] * 3, occlusion.Occluder.CHEST_DESK
    )

    # The wrists and legs are behind the desk, and the elbows are on its edge.
    assert score.hidden_flags.tolist() == [True] + [False] * 7
    assert score.visible_flags.tolist() == [False, True]
    assert score.is_tracked.tolist() == [True, False]
