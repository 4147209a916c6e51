"""Measures the error of the head's heading, which is also the error of the attention angle.

In clips/long the reference is the horizontal direction from the neck to the face in the motion
capture. In the check rows of heads it is the center of the labelled class, so that figure also
contains the width of the class.
"""

import json
import math
from pathlib import Path

import numpy as np

from benchmarks.gestures import read_images, track_images
from benchmarks.scenes import create_argument_parser
from puppet_pose import Camera, HeadYaw, Joint, Tracker
from puppet_pose.arrays import Floats, to_complex
from puppet_pose.evaluation.heads import load_heads
from puppet_pose.interaction.attention import AttentionSettings, compute_heading
from puppet_pose.lifting.body_frames import compute_axis_rotation

_CLASS_ANGLES = {HeadYaw.FRONT: 0, HeadYaw.RIGHT: 90, HeadYaw.BACK: 180, HeadYaw.LEFT: -90}


def measure_motion_capture_errors(path: Path) -> Floats:
    """Return the heading's error in radians for each frame, or NaN where it is unknown."""
    document = json.loads(path.read_bytes())
    joints = np.array(document["millimetres"])
    camera = Camera(np.array(document["K"]), np.array(document["distortion"]))
    up = (joints[:, Joint.NECK] - joints[:, Joint.BELLY]).mean(axis=0)
    cell_from_camera = np.eye(4)
    # This rotation has x along `up`; the cell has z along it.
    cell_from_camera[:3, :3] = compute_axis_rotation(up).T[[1, 2, 0]]
    directions = (joints[:, Joint.FACE] - joints[:, Joint.NECK]) @ cell_from_camera[:3, :3].T
    tracker, headings = Tracker(), []
    for index, image in enumerate(read_images(path.with_suffix(""))):
        poses = tracker.update(image, index / document["fps"], camera=camera)
        headings.append(compute_heading(poses[0], cell_from_camera) if poses else math.nan)
    errors: Floats = np.array(headings) - np.angle(to_complex(directions))
    return errors


def measure_class_errors(directory: Path) -> Floats:
    """Return the error in radians for each labelled head whose person the tracker finds."""
    tracker, errors = Tracker(), []
    for head in load_heads(directory):
        if head.split == "check":
            _, poses = track_images(tracker, list(read_images(head.image_path)) * 3, 30.0)[-1]
            errors += [
                pose.head_angle - math.radians(_CLASS_ANGLES[head.facing])
                for pose in poses
                if head.belongs_to(to_complex(pose.keypoints))
            ]
    return np.array(errors)


def format_errors(name: str, errors: Floats) -> str:
    known = errors[np.isfinite(errors)]
    degrees = np.abs(np.angle(np.exp(1j * known), deg=True))
    limit = AttentionSettings().attention_angle
    return (
        f"{name}: {len(known)} of {len(errors)} known; error: median {np.median(degrees):.0f}, "
        f"90th percentile {np.percentile(degrees, 90):.0f} degrees; "
        f"{np.mean(degrees > limit):.1%} above {limit:.0f} degrees"
    )


def main() -> None:
    data = create_argument_parser(__doc__).parse_args().data
    motion_capture = data / "clips" / "long" / "posing.json"
    print(format_errors("clips/long", measure_motion_capture_errors(motion_capture)))
    print(format_errors("heads, check", measure_class_errors(data / "heads")))


if __name__ == "__main__":
    main()
