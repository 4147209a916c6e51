"""The inputs of the yaw classifier: the head's appearance, and the geometry of its points."""

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image, to_complex
from puppet_pose.image.frame import Frame
from puppet_pose.image.hog import compute_gradient_histograms, pool_cells
from puppet_pose.image.window import Window
from puppet_pose.orientation.head_box import BOX_SLICES, HEAD_SIZE
from puppet_pose.orientation.head_skin import (
    SkinColorModel,
    compute_skin_map,
    compute_template_scores,
    sample_hand_pixels,
)
from puppet_pose.skeleton import Joint

_GRADIENT_NOISE = 0.01
"""Tuned: normalization does not amplify weaker gradients, in standard deviations of lightness."""
_FACE_PAIRS = np.triu_indices(5, 1)
_MISSING_FACE_FEATURES = np.zeros(1 + 5 + 2 * 5 + 3 * len(_FACE_PAIRS[0]))


def extract_appearance_features(
    frame: Frame,
    window: Window,
    body: ComplexPoints,
    scale: float,
    skin_model: SkinColorModel,
    elapsed_time: float,
) -> Floats:
    """Update `skin_model`, and return the template, skin, lightness and gradient features."""
    ycrcb = cv2.cvtColor(frame.crop_rgb(window, border=cv2.BORDER_REPLICATE), cv2.COLOR_RGB2YCrCb)
    skin_model.update_color(ycrcb, sample_hand_pixels(frame, body, scale), elapsed_time)
    skin_map = compute_skin_map(ycrcb)
    mean, sigma = cv2.meanStdDev(ycrcb[BOX_SLICES])
    lightness = (ycrcb[..., 0] - np.float32(mean[0, 0])) / np.float32(sigma[0, 0] + 2)
    redness = (ycrcb[..., 1] - np.float32(mean[1, 0])) / np.float32(sigma[1, 0] + 2)
    planes: Image = cv2.merge(
        [skin_map, skin_model.compute_similarity_map(ycrcb), 0.3 * lightness, 0.3 * redness]
    )
    gradients = compute_gradient_histograms(lightness, np.zeros(lightness.shape, bool))
    magnitudes = cv2.blur(gradients.sum(axis=-1), (3, 3)) + _GRADIENT_NOISE
    gradients = np.sqrt(gradients / magnitudes[..., None])
    template_scores = compute_template_scores(skin_map[BOX_SLICES])
    return np.concatenate([template_scores, pool_cells(planes).ravel(), gradients.ravel()])


def extract_geometry_features(
    window: Window, body: ComplexPoints, scale: float, face: Floats | None
) -> Floats:
    """Return features of the pose around the head, and of `Detection.face` if it has confidence.

    They are invariant to the left/right assignment, the image's roll and a shift of `face`.
    """
    unit = np.exp(1j * window.angle) * HEAD_SIZE * scale
    head = (body[Joint.FACE] - body[Joint.NECK]) / unit
    shoulders = (body[Joint.LEFT_SHOULDER] - body[Joint.RIGHT_SHOULDER]) / unit
    pose_features = [head.real, head.imag, abs(shoulders)]
    if face is None or not face[:, 2].any():
        return np.concatenate([pose_features, _MISSING_FACE_FEATURES])
    points, confidence = to_complex(face) / unit, face[:, 2]
    points = points - points.mean()
    first, second = _FACE_PAIRS
    offsets = points[first] - points[second]
    # The factors bring each feature's standard deviation near 1.
    shape_features = 4 * points.real, 4 * points.imag, 3 * abs(offsets), np.tanh(8 * offsets.real)
    confidence_differences = 3 * (confidence[first] - confidence[second])
    features: Floats = np.concatenate(
        [pose_features, [1], confidence, *shape_features, confidence_differences]
    ).clip(-3, 3)
    return features
