"""The accuracy of head yaw on single images."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from puppet_pose.arrays import Image, Indices, to_complex
from puppet_pose.config import Config
from puppet_pose.errors import InputError
from puppet_pose.evaluation import head_variations
from puppet_pose.evaluation.heads import Head, load_heads
from puppet_pose.evaluation.tables import Table
from puppet_pose.files.image_reader import read_rgb_image
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.orientation.head_box import BOX_HEIGHT, BOX_WIDTH
from puppet_pose.orientation.head_classifier import CLASS_ANGLES, CLASSES
from puppet_pose.orientation.head_skin import compute_skin_map, compute_template_scores
from puppet_pose.orientation.head_yaw import HeadYawEstimator
from puppet_pose.pose import HeadYaw
from puppet_pose.progress import show_progress
from puppet_pose.tracker import Tracker

type Outcome = tuple[HeadYaw, HeadYaw]
"""The labelled class and the predicted class."""

_CLASS_NAMES = [yaw.name.lower() for yaw in CLASSES]


def report_head_yaw(
    directory: Path, config: Config, *, limit: int | None = None, split: str = "check"
) -> list[Table]:
    """Return the recalls and the confusion matrix on the first `limit` rows of `split`."""
    heads = [head for head in load_heads(directory) if head.split == split][:limit]
    if not heads:
        raise InputError(f"{directory / 'labels.csv'} has no rows whose split is {split}")
    tracker, rng = Tracker(config), np.random.default_rng(0)
    tracker_name = f"Tracker with {config.detector}"
    runs: dict[str, list[Outcome]] = {tracker_name: [], "Where it found the labelled person": []}
    variation_runs: dict[str, list[Outcome]] = defaultdict(list)
    for head in show_progress(heads, "Heads"):
        image = read_rgb_image(head.image_path)
        yaw, is_labelled_person = _track_head(tracker, image, head)
        runs[tracker_name].append((head.facing, yaw))
        if is_labelled_person:
            runs["Where it found the labelled person"].append((head.facing, yaw))
        frame = Frame(image, channels="rgb")
        predictions = {
            f"Tracker, {name}": _track_head(tracker, variation, head)[0]
            for name, variation in _make_variations(image, head, rng).items()
        }
        predictions["Head box given, no detector, as with FMP"] = _classify_box(frame, head)
        predictions["Head box given, skin templates alone"] = _match_templates(frame, head)
        for name, predicted in predictions.items():
            variation_runs[name].append((head.facing, predicted))

    confusion = compute_confusion_matrix(runs[tracker_name]).tolist()
    return [
        Table(
            "Head yaw",
            ["Recall, %", "heads", "mean", *_CLASS_NAMES],
            [
                [name, len(run), *compute_recalls(run)]
                for name, run in (runs | variation_runs).items()
            ],
            "Each image is processed alone. An image without a pose counts as wrong.",
        ),
        Table(
            "Head yaw confusion",
            ["Labelled, against the tracker's", *_CLASS_NAMES, "unknown"],
            [[name, *row] for name, row in zip(_CLASS_NAMES, confusion, strict=True)],
        ),
    ]


def compute_confusion_matrix(outcomes: Sequence[Outcome]) -> Indices:
    """Return `(4, 5)` counts. Rows are labels; columns are predictions, with UNKNOWN last."""
    predictions = (*CLASSES, HeadYaw.UNKNOWN)
    return np.array([[outcomes.count((label, yaw)) for yaw in predictions] for label in CLASSES])


def compute_recalls(outcomes: Sequence[Outcome]) -> list[float]:
    """Return the mean recall, then each class's, in percent. An absent class gives NaN."""
    counts = compute_confusion_matrix(outcomes)
    totals = counts.sum(axis=1)
    recalls = 100 * counts.diagonal() / np.where(totals > 0, totals, np.nan)
    return [float(recalls.mean()), *recalls.tolist()]


def _make_variations(image: Image, head: Head, rng: np.random.Generator) -> dict[str, Image]:
    down, yaw = 1j * head.make_body()[1], CLASS_ANGLES[CLASSES.index(head.facing)]
    return {
        "gray": head_variations.convert_to_gray(image),
        "darkened": head_variations.darken_image(image, rng),
        "drawn face mask": head_variations.draw_face_mask(image, head.center, down, yaw, rng),
        "drawn helmet": head_variations.draw_helmet(image, head.center, down, rng),
        "pixelated face": head_variations.pixelate_face(image, head.center, down, rng),
    }


def _track_head(tracker: Tracker, image: Image, head: Head) -> tuple[HeadYaw, bool]:
    """Return the yaw of the first pose in `image`, and whether `head` belongs to that pose."""
    tracker.reset()
    poses = tracker.update(image, 0.0, channels="rgb")
    if not poses:
        return HeadYaw.UNKNOWN, False
    return poses[0].head_yaw, head.belongs_to(to_complex(poses[0].keypoints))


def _match_templates(frame: Frame, head: Head) -> HeadYaw:
    """Return the class whose template best matches the skin map: the method of Tian et al."""
    box = Window(head.center.real, head.center.imag, head.side / BOX_HEIGHT, BOX_WIDTH, BOX_HEIGHT)
    skin_map = compute_skin_map(cv2.cvtColor(frame.crop_rgb(box), cv2.COLOR_RGB2YCrCb))
    return CLASSES[int(compute_template_scores(skin_map).argmax())]


def _classify_box(frame: Frame, head: Head) -> HeadYaw:
    estimator = HeadYawEstimator()
    estimator.update_yaw(frame, *head.make_body(), None, 0.0)
    return estimator.yaw
