"""Training examples for head yaw, with the pose errors and image conditions of tracking."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image, normalize_vectors, to_complex
from puppet_pose.detectors.crop import Crop, measure_detection
from puppet_pose.detectors.protocol import Detector
from puppet_pose.evaluation import head_variations
from puppet_pose.evaluation.heads import load_heads
from puppet_pose.files.image_reader import read_rgb_image
from puppet_pose.image.frame import Frame
from puppet_pose.orientation.head_box import HEAD_SIZE
from puppet_pose.orientation.head_classifier import CLASS_ANGLES, CLASSES
from puppet_pose.puppet.prior import complete_pose, make_rest_pose
from puppet_pose.puppet.scale import measure_scale
from puppet_pose.puppet.topology import get_spine_vector
from puppet_pose.skeleton import MIRRORED, MIRRORED_FACE, Joint
from puppet_pose.training import datasets

_FACE_MODEL = np.array([[0, 11, 1], [-3.2, 8.5, 1], [3.2, 8.5, 1], [-7.5, 0, 1], [7.5, 0, 1]])
"""The nose, eyes and ears: centimeters to the person's left and forward of the ears, then a 1."""
_PROFILE_YAW, _REAR_PROFILE_YAW = np.radians([82, 140])
_YAW_GAIN = 1.4
"""Labelled points underestimate the yaw. This gain aligns the class limits with `heads`."""
_MIN_SCALE = 30
"""In pixels."""


@dataclass(frozen=True, kw_only=True, eq=False)
class HeadExample:
    """An RGB image, a pose and the head's true yaw in radians."""

    image: Image
    body: ComplexPoints
    scale: float
    yaw: float
    coco_image: str
    face: Floats | None = None
    detector_yaw: Floats | None = None
    """The `face` and `yaw_probabilities` of the detection that gave the pose, if one did."""

    def mirror_horizontally(self) -> Self:
        """Return the mirror image, without `detector_yaw`."""
        last_column = self.image.shape[1] - 1
        signs, offsets = np.array([[-1.0, 1, 1], [last_column, 0, 0]])
        return replace(
            self,
            image=cv2.flip(self.image, 1),
            body=last_column - self.body[MIRRORED].conj(),
            yaw=-self.yaw,
            face=None if self.face is None else self.face[MIRRORED_FACE] * signs + offsets,
            detector_yaw=None,
        )

    def jitter_pose(self, rng: np.random.Generator, sigma: float) -> Self:
        """Return the example with noise of `sigma` head sizes on the joints and the scale."""
        errors = to_complex(rng.normal(0, sigma * HEAD_SIZE * self.scale, (len(self.body), 2)))
        scale = self.scale * np.exp(rng.normal(0, 1.5 * sigma))
        return replace(self, body=self.body + errors, scale=scale)

    def augment_image(self, rng: np.random.Generator) -> Self:
        """Return the example with a random mask, helmet, pixelation, tint, exposure and blur."""
        image, center = self.image, complex(self.body[Joint.FACE])
        down = self.scale * complex(normalize_vectors(self.body[Joint.BELLY] - center))
        if rng.random() < 0.3:
            image = head_variations.draw_face_mask(image, center, down, self.yaw, rng)
        elif rng.random() < 0.25:
            image = head_variations.pixelate_face(image, center, down, rng)
        if rng.random() < 0.25:
            image = head_variations.draw_helmet(image, center, down, rng)
        image = cv2.transform(image, np.diag(np.exp(rng.normal(0, 0.05, 3))))
        if rng.random() < 0.2:
            image = head_variations.convert_to_gray(image)
        if rng.random() < 0.25:
            image = head_variations.darken_image(image, rng, rng.uniform(0.2, 0.7))
        if rng.random() < 0.2:
            image = cv2.GaussianBlur(image, (0, 0), self.scale * rng.uniform(0.005, 0.02))
        return replace(self, image=image)

    def detect_pose(self, detector: Detector) -> Self | None:
        """Return the example with the pose from `detector`, or None if it misses this person."""
        frame = Frame(self.image, channels="rgb")
        crop = Crop.from_keypoints(frame, self.body, self.scale, detector.framing, mirrored=False)
        for detection in map(crop.to_image_detection, detector.detect(crop.extract_pixels(frame))):
            body, scale = measure_detection(detection)
            distance = abs(body[Joint.FACE] - self.body[Joint.FACE])
            if distance < 0.7 * HEAD_SIZE * self.scale and 0.5 < scale / self.scale < 2:
                face, detector_yaw = detection.face, detection.yaw_probabilities
                return replace(self, body=body, scale=scale, face=face, detector_yaw=detector_yaw)
        return None


def read_head_examples(data_directory: Path) -> Iterator[HeadExample]:
    """Yield the train rows of `heads`, each with a rest pose under its square."""
    for head in load_heads(data_directory / "heads"):
        if head.split == "train":
            body, scale = head.make_body()
            yield HeadExample(
                image=read_rgb_image(head.image_path),
                body=body,
                scale=scale,
                yaw=CLASS_ANGLES[CLASSES.index(head.facing)],
                coco_image=head.coco_image,
            )


def read_people_examples(data_directory: Path) -> Iterator[HeadExample]:
    """Yield the rows of `people`, except those that share an image with a check row of `heads`."""
    heads = load_heads(data_directory / "heads")
    check_images = {head.coco_image for head in heads if head.split != "train"}
    for sample in datasets.read_people(data_directory):
        body, yaw = to_complex(sample.keypoints), estimate_label_yaw(sample.face)
        if sample.coco_image in check_images or yaw is None or np.isnan(body[:3]).any():
            continue
        scale = measure_scale(body, belly_weight=1.0)[0]
        if scale > _MIN_SCALE:
            spine_direction = complex(normalize_vectors(get_spine_vector(body)))
            rest_pose = make_rest_pose(body[Joint.NECK], spine_direction, scale)
            yield HeadExample(
                image=sample.image,
                body=complete_pose(body, np.isfinite(body), rest_pose),
                scale=scale,
                yaw=yaw,
                coco_image=sample.coco_image,
            )


def estimate_label_yaw(face: Floats) -> float | None:
    """Return the yaw that the labelled `face` points `(5, 3)` imply, or None if it is ambiguous."""
    points = to_complex(face)
    is_known = np.isfinite(points)
    has_nose, has_right_eye, has_left_eye, has_right_ear, has_left_ear = is_known
    if has_nose and has_right_eye and has_left_eye:
        positions = (points[is_known] * normalize_vectors(points[2] - points[1]).conj()).real
        cos, sin, _ = np.linalg.lstsq(_FACE_MODEL[is_known], positions, rcond=None)[0]
        return float(np.clip(_YAW_GAIN * np.arctan2(sin, abs(cos)), -_PROFILE_YAW, _PROFILE_YAW))
    if has_right_ear != has_left_ear:
        # The right ear is visible on a person who faces image right.
        sign = 1 if has_right_ear else -1
        return sign * float(_PROFILE_YAW if is_known[:3].any() else _REAR_PROFILE_YAW)
    return np.pi if has_right_ear and not is_known[:3].any() else None
