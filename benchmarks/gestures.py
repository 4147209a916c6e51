"""Measures the recognition of raised hands, false gestures, and the cost of the rules.

A hand is clearly raised if its labelled wrist is in the image, at least half a shoulder width
above the shoulders' midpoint, and at least a quarter of one above its elbow. It is clearly
lowered if the wrist is a quarter of a shoulder width below that midpoint.
"""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.scenes import create_argument_parser, describe_hardware
from puppet_pose import Config, Pose, Tracker
from puppet_pose.arrays import Flags, Floats, Image, Points
from puppet_pose.camera import create_pinhole_camera
from puppet_pose.evaluation.clips import load_clips
from puppet_pose.files.recordings import open_recording
from puppet_pose.interaction.gestures import Gesture, GestureRecognizer, GestureSettings
from puppet_pose.skeleton import SHOULDERS, WRISTS, convert_coco_keypoints

_SIDES = (Gesture.RIGHT_HAND_RAISED, Gesture.LEFT_HAND_RAISED)
_STILL_FRAME_COUNT = 16
_LOWERED_STILL_STEP = 20
_SHOULDER_WIDTH_IN_TORSOS = 0.6
_FIELD_OF_VIEW = 60.0
_CELL_FROM_LEVEL_CAMERA = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])

type TrackedFrames = list[tuple[float, Sequence[Pose]]]


@dataclass(frozen=True)
class TrackedSequence:
    """The tracker's output, and `(frames, 2)` labels for the right and the left hand."""

    frames: TrackedFrames
    is_raised: Flags
    is_lowered: Flags


def label_hands(labels: Points, shoulder_width: float) -> tuple[Flags, Flags]:
    """Return which hands of `(..., 15, 2)` labels are clearly raised, and clearly lowered."""
    wrist_rows = labels[..., WRISTS, 1]
    heights = (labels[..., SHOULDERS, 1].mean(axis=-1)[..., None] - wrist_rows) / shoulder_width
    forearm_rises = (labels[..., WRISTS - 1, 1] - wrist_rows) / shoulder_width
    return (heights >= 0.5) & (forearm_rises >= 0.25) & (wrist_rows >= 0), heights <= -0.25


def track_images(tracker: Tracker, images: Iterable[Image], fps: float) -> TrackedFrames:
    """Return the poses in each image, with an assumed calibration so that pointing is possible."""
    tracker.reset()
    frames: TrackedFrames = []
    camera = None
    for index, image in enumerate(images):
        camera = camera or create_pinhole_camera(image.shape[1], image.shape[0], _FIELD_OF_VIEW)
        frames.append((index / fps, tracker.update(image, index / fps, camera=camera)))
    return frames


def read_images(path: Path) -> Iterator[Image]:
    with open_recording(str(path)) as recording:
        yield from (frame.image for frame in recording)


def track_clips(directory: Path) -> Iterator[TrackedSequence]:
    """Yield each clip. A label counts once it has lasted for the hold time, as a gesture must."""
    tracker = Tracker()
    for clip in load_clips(directory):
        shoulder_width = _SHOULDER_WIDTH_IN_TORSOS * float(np.median(clip.torso_lengths))
        is_raised, is_lowered = label_hands(clip.labels, shoulder_width)
        window = round(GestureSettings().gesture_hold_time * clip.fps) + 1
        held_raised, held_lowered = (
            np.array([flags[max(end - window, 0) : end].sum(0) for end in range(1, len(flags) + 1)])
            == window
            for flags in (is_raised & clip.is_in_image[:, WRISTS], is_lowered)
        )
        frames = track_images(tracker, clip.read_images(), clip.fps)
        yield TrackedSequence(frames, held_raised, held_lowered)


def track_presenters(directory: Path, split: str) -> Iterator[TrackedSequence]:
    """Yield each still with a raised hand, and a sample of the others. Its last frame counts."""
    rows = json.loads((directory / "labels.json").read_bytes())
    rows = [row for row in rows if row["split"] == split]
    coco = np.array([row["people"][0]["keypoints"] for row in rows])
    labels = convert_coco_keypoints(np.where(coco[..., 2:] > 0, coco[..., :2], np.nan))
    widths = defaultdict(list)
    for row, keypoints in zip(rows, labels, strict=True):
        widths[row["source"]].append(np.linalg.norm(np.subtract(*keypoints[SHOULDERS])))
    tracker = Tracker()
    is_last = np.arange(_STILL_FRAME_COUNT)[:, None] == _STILL_FRAME_COUNT - 1
    for index, (row, keypoints) in enumerate(zip(rows, labels, strict=True)):
        is_raised, is_lowered = label_hands(keypoints, float(np.nanmedian(widths[row["source"]])))
        if is_raised.any() or index % _LOWERED_STILL_STEP == 0:
            images = list(read_images(directory / row["file"])) * _STILL_FRAME_COUNT
            frames = track_images(tracker, images, 30.0)
            yield TrackedSequence(frames, is_last & is_raised, is_last & is_lowered)


def recognize_gestures(
    frames: TrackedFrames, cell_from_camera: Floats | None = None
) -> list[set[Gesture]]:
    """Return the gestures of anyone in each frame."""
    recognizer = GestureRecognizer()
    return [
        set().union(*recognizer.update(poses, stamp, cell_from_camera).values())
        for stamp, poses in frames
    ]


def format_raised_hands(
    name: str, sequences: Iterable[TrackedSequence], cell_from_camera: Floats | None = None
) -> str:
    counts: Counter[str] = Counter()
    for sequence in sequences:
        gestures = recognize_gestures(sequence.frames, cell_from_camera)
        found = np.array([[side in active for side in _SIDES] for active in gestures])
        counts["raised"] += int(sequence.is_raised.sum())
        counts["correct_side"] += int((found & sequence.is_raised).sum())
        counts["either_side"] += int((found.any(axis=1, keepdims=True) & sequence.is_raised).sum())
        counts["lowered"] += int(sequence.is_lowered.sum())
        counts["false"] += int((found & sequence.is_lowered).sum())
    return (
        f"{name}: {counts['correct_side']} of {counts['raised']} raised hands "
        f"({counts['correct_side'] / counts['raised']:.1%}), {counts['either_side']} on either "
        f"side; {counts['false']} of {counts['lowered']} lowered hands reported as raised"
    )


def format_false_gestures(name: str, frames: TrackedFrames) -> str:
    start_time = time.process_time()
    gestures = recognize_gestures(frames)
    elapsed_time = time.process_time() - start_time
    pose_count = sum(len(poses) for _, poses in frames)
    counts = Counter(gesture.value for active in gestures for gesture in active)
    return (
        f"{name}: frames with a gesture: {dict(counts) or 0} of {len(frames)}, with {pose_count} "
        f"poses; {1e3 * elapsed_time / pose_count:.3f} ms of CPU a pose"
    )


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--presenters", type=Path, help="the directory of the presenters set")
    arguments = parser.parse_args()
    print(describe_hardware())
    data_sets = {"clips/clean": list(track_clips(arguments.data / "clips" / "clean"))}
    for split in ("train", "check") if arguments.presenters else ():
        data_sets[f"presenters, {split}"] = list(track_presenters(arguments.presenters, split))
    for name, sequences in data_sets.items():
        print(format_raised_hands(name, sequences))
        print(
            format_raised_hands(f"{name}, camera's roll known", sequences, _CELL_FROM_LEVEL_CAMERA)
        )
    path = arguments.data / "scenes" / "enter_and_leave.mp4"
    frames = track_images(Tracker(Config(max_people=4)), read_images(path), 10.0)
    print(format_false_gestures(path.name, frames))


if __name__ == "__main__":
    main()
