"""Whether the selection stays with one person, after an absence and through a crossing."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

import cv2
import numpy as np

from puppet_pose.arrays import Image, Points
from puppet_pose.evaluation.scenarios.composition import (
    ComposedFrame,
    PersonPlacement,
    SceneComposer,
)
from puppet_pose.evaluation.scenarios.stills import (
    STILL_FPS,
    LabelledStill,
    play_stills,
    read_bgr_image,
)
from puppet_pose.pose import Pose
from puppet_pose.skeleton import Joint, compute_torso_length
from puppet_pose.tracker import Tracker

VIEW_SIZE = (480, 400)
"""The width and height of the view in which each presenter appears."""
_NECK_POSITION = np.array([240.0, 150.0])
_MAX_NECK_ERROR = 50.0
"""Pixels, which is about half a presenter's shoulder width."""
_GRAY = (128, 128, 128)
_VISIT_FRAME_COUNT = round(0.5 * STILL_FPS)
_ABSENCE_FRAME_COUNT = round(STILL_FPS)

_CROSSING_TIME = 2.0
"""Seconds from the start of a crossing video to the moment of full overlap, and from it on."""
_SELECTION_TIME = 0.4


class CrossingOutcome(StrEnum):
    KEPT = "kept"
    LOST = "lost"
    SWITCHED = "switched"
    NOT_SELECTED = "not selected"


def crop_presenter(still: LabelledStill, shift: tuple[float, float] = (0, 0)) -> ComposedFrame:
    """Return a view of `VIEW_SIZE` with the labelled neck at a fixed position plus `shift`."""
    translation = (_NECK_POSITION + shift - still.keypoints[0, Joint.NECK]).round()
    matrix = np.column_stack([np.eye(2), translation])
    image = cv2.warpAffine(read_bgr_image(still.path), matrix, VIEW_SIZE, borderValue=_GRAY)
    return ComposedFrame(image, still.keypoints[:1] + translation)


def run_reidentification(
    tracker: Tracker, first: ComposedFrame, second: ComposedFrame
) -> list[bool] | None:
    """Select the person in `first`, show an empty view for a second, and then show `second`.

    Returns whether the person in `second` is the selected one, for each frame of half a second.
    Returns None if the person in `first` could not be selected.
    """
    play_stills(tracker, [first.image])
    x, y = first.keypoints[0, Joint.NECK]
    tracker.select((x, y + _MAX_NECK_ERROR / 2))
    empty: Image = np.full_like(first.image, _GRAY)
    images = [first.image] * _VISIT_FRAME_COUNT + [empty] * _ABSENCE_FRAME_COUNT
    poses = play_stills(tracker, images, first_index=1)
    if not _is_person_selected(poses[_VISIT_FRAME_COUNT - 1], first.keypoints[0]):
        return None
    poses = play_stills(tracker, [second.image] * _VISIT_FRAME_COUNT, first_index=1 + len(images))
    return [_is_person_selected(frame_poses, second.keypoints[0]) for frame_poses in poses]


def _is_person_selected(poses: Sequence[Pose], keypoints: Points) -> bool:
    return any(
        pose.selected
        and np.linalg.norm(pose.keypoints[Joint.NECK] - keypoints[Joint.NECK]) <= _MAX_NECK_ERROR
        for pose in poses
    )


def compose_crossing(composer: SceneComposer, seed: int) -> Iterator[ComposedFrame]:
    """Yield two copies of one person who pass each other. Person 0 is the one to select.

    The selected person is the nearer one if `seed` is odd. In two of every ten seeds they stand
    still while the other passes. The nearer person is 5 to 20% larger, and lower in the image.
    """
    rng = np.random.default_rng(seed)
    width, height = composer.size
    start_indices = rng.integers(0, 1000, 2).tolist()
    # Each person starts 0.24 to 0.38 of the image width from the centre.
    velocities = rng.uniform(0.12, 0.19, 2) * width * rng.choice([-1, 1]) * np.array([1, -1])
    velocities[0] *= seed % 10 < 8
    far_scale = height / 600
    scales = np.array([far_scale, far_scale * rng.uniform(1.05, 1.2)])
    order = np.s_[::-1] if seed % 2 else np.s_[:]
    for frame_index in range(round(2 * _CROSSING_TIME * composer.fps)):
        columns = width / 2 + velocities[order] * (frame_index / composer.fps - _CROSSING_TIME)
        image, keypoints = composer.compose_frame(
            [
                PersonPlacement(start + frame_index, (x, 0.3 * height + 70 * scale), scale)
                for start, x, scale in zip(start_indices, columns, scales, strict=True)
            ]
        )
        yield ComposedFrame(image, keypoints[order])


def run_crossing(tracker: Tracker, frames: Iterable[ComposedFrame], fps: float) -> CrossingOutcome:
    """Select person 0 of `frames`, and return what becomes of the selection.

    It has switched if it is on person 1 in any frame in which the two necks are more than one
    torso length apart. Otherwise it is kept if it is on person 0 in the last frame.
    """
    tracker.reset()
    was_selected = is_selected = False
    for frame_index, (image, keypoints) in enumerate(frames):
        if frame_index == round(_SELECTION_TIME * fps):
            x, y = keypoints[0, [Joint.NECK, Joint.BELLY]].mean(axis=0)
            tracker.select((x, y))
        poses = [pose for pose in tracker.update(image, frame_index / fps) if pose.selected]
        necks = keypoints[:, Joint.NECK] / (torso_length := compute_torso_length(keypoints[0]))
        neck = poses[0].keypoints[Joint.NECK] / torso_length if poses else np.nan
        is_selected, is_on_other = np.linalg.norm(necks - neck, axis=-1) < 0.5
        was_selected |= is_selected
        if is_on_other and np.linalg.norm(necks[0] - necks[1]) > 1:
            return CrossingOutcome.SWITCHED
    if not was_selected:
        return CrossingOutcome.NOT_SELECTED
    return CrossingOutcome.KEPT if is_selected else CrossingOutcome.LOST
