"""Skin in the head box: by fixed thresholds (Tian et al., section 2.2) and by a personal model."""

import math

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.orientation.head_box import BOX_HEIGHT, BOX_WIDTH
from puppet_pose.skeleton import Joint

_MIN_SKIN_YCRCB, _MAX_SKIN_YCRCB = np.array([[0, 133, 77], [255, 173, 127]], np.uint8)
"""Y, Cr and Cb. The paper gives no thresholds; these are the customary ones."""
_TYPICAL_CHROMA = np.array([148, 111])
_CHROMA_SIGMA = 14
"""Tuned: the mean and standard deviation of Cr and Cb over all skin, in levels."""
_PERSONAL_SIGMAS = np.array([60, 7, 7], np.float32)
"""Tuned: the standard deviation of Y, Cr and Cb over one person's skin, in levels."""

_TEMPLATE_ELLIPSES = (
    (0.5, 0.6, 0.42, 0.42),
    (0.5, 1.05, 0.3, 0.25),
    (0.25, 0.7, 0.42, 0.42),
    (0.75, 0.7, 0.42, 0.42),
)
"""Each class's skin region, from the paper: center and radii, as fractions of the box's sides."""

_ARMS = ((Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST), (Joint.LEFT_ELBOW, Joint.LEFT_WRIST))
_NECK_SLICES = (slice(28, 36, 2), slice(16, 24, 2))
"""The pixels of the head crop that are skin in most views."""
_SKIN_TIME_CONSTANT = 2.0
"""Tuned: of the personal model's running mean, in seconds."""


def _make_templates() -> Floats:
    rows, columns = np.indices((BOX_HEIGHT, BOX_WIDTH)).reshape(2, -1) + 0.5
    x, y, radius_x, radius_y = np.array(_TEMPLATE_ELLIPSES).T[..., None]
    is_inside = (
        np.hypot((columns / BOX_WIDTH - x) / radius_x, (rows / BOX_HEIGHT - y) / radius_y) < 1
    )
    templates: Floats = (np.where(is_inside, 1, -1) / len(rows)).astype(np.float32)
    return templates


_TEMPLATES = _make_templates()


def compute_skin_map(ycrcb: Image) -> Floats:
    """Return 1 where a YCrCb image has a common skin color, and 0 elsewhere."""
    return np.multiply(
        cv2.inRange(ycrcb, _MIN_SKIN_YCRCB, _MAX_SKIN_YCRCB), 1 / 255, dtype=np.float32
    )


def compute_template_scores(skin_map: Floats) -> Floats:
    """Return how well the box's skin map agrees with each class's template, from -1 to 1."""
    scores: Floats = _TEMPLATES @ (2 * skin_map.ravel() - 1)
    return scores


class SkinColorModel:
    """One person's skin color: a weighted running mean over their neck and hands."""

    def __init__(self) -> None:
        self._weighted_sum = np.zeros(3)
        self._total_weight = 0.0

    def update_color(self, ycrcb: Image, hand_pixels: Image, elapsed_time: float) -> None:
        """Update from the YCrCb crop of the head and `(n, 3)` YCrCb `hand_pixels`."""
        pixels = np.concatenate([ycrcb[_NECK_SLICES].reshape(-1, 3), hand_pixels])
        # Pixels far from typical skin, such as those of gloves and collars, have little weight.
        squared_distances = np.square((pixels[:, 1:] - _TYPICAL_CHROMA) / _CHROMA_SIGMA).sum(axis=1)
        weights = (1 + squared_distances) ** -2
        decay = math.exp(-elapsed_time / _SKIN_TIME_CONSTANT)
        self._weighted_sum = decay * self._weighted_sum + weights @ pixels
        self._total_weight = decay * self._total_weight + float(weights.sum())

    def compute_similarity_map(self, ycrcb: Image) -> Floats:
        """Return the similarity of each YCrCb pixel to this skin, from 0 to 1."""
        whitening = np.column_stack(
            [
                np.diag(1 / _PERSONAL_SIGMAS),
                -self._weighted_sum / self._total_weight / _PERSONAL_SIGMAS,
            ]
        )
        differences = cv2.transform(ycrcb.astype(np.float32), whitening.astype(float))
        similarity: Floats = 1 / (1 + np.square(differences) @ np.ones(3, np.float32))
        return similarity


def sample_hand_pixels(frame: Frame, body: ComplexPoints, scale: float) -> Image:
    """Return `(n, 3)` YCrCb pixels from just beyond both wrists."""
    centers = [complex(1.15 * body[wrist] - 0.15 * body[elbow]) for elbow, wrist in _ARMS]
    patches = [
        frame.crop_rgb(Window(hand.real, hand.imag, 0.025 * scale, 3, 3)) for hand in centers
    ]
    return cv2.cvtColor(np.concatenate(patches), cv2.COLOR_RGB2YCrCb).reshape(-1, 3)
