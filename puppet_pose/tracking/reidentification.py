"""Describes a person's appearance, and scores whether two descriptors show the same person.

A descriptor holds color samples from inside seven body regions, so it contains no background. A
logistic regression converts the regions' differences to a log-likelihood ratio.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, normalize_vectors, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.models.loader import load_model
from puppet_pose.puppet.topology import get_shoulder_vector, get_spine_vector
from puppet_pose.skeleton import SHOULDERS, WRISTS, Joint
from puppet_pose.tracking.geometry import ScaledBody

_PIXELS_PER_SCALE = 40
_ALONG, _ACROSS = np.repeat(np.linspace(0, 1, 8), 4), np.tile(np.linspace(-1, 1, 4), 8)
"""The sampling grid of a region. A pair of limbs shares one grid."""
_LIMB_SIDES, _LIMB_EDGES = np.tile([[0, 0, 1, 1], [1, -1, 1, -1]], 8)
_LOG_OFFSET = 30.0
"""Gray levels added before the logarithm, so that noise in dark pixels is not amplified."""
_TO_OPPONENT_COLORS = np.array([[1 / 3, 1, -0.5], [1 / 3, -1, -0.5], [1 / 3, 0, 1]], np.float32)
_KERNEL_SIGMAS = np.array([[0.25, 0.04, 0.04], [0.35, 0.12, 0.12]], np.float32)
"""For log lightness and two chroma axes. The second kernel is the more tolerant."""
_RECENT_COUNT = 12
"""Scores are averaged over so many descriptors, so that one lucky view identifies nobody."""
_GALLERY_TIME_CONSTANT = 10.0
"""Seconds after which a descriptor that shows much less of the person may replace an older one."""


@dataclass(frozen=True, eq=False)
class AppearanceDescriptor:
    colors: Floats
    """`(regions, samples, 3)` RGB: hair, face, collar, chest, abdomen, upper arms and forearms."""
    weights: Floats
    """`(regions, samples)`, the probability that each sample shows its region."""
    illumination: Floats
    """The median RGB of the whole frame."""


def _get_sample_points(body: ScaledBody, visibility: Floats) -> tuple[ComplexPoints, Floats]:
    keypoints, scale = body
    down = complex(normalize_vectors(get_spine_vector(keypoints))) * scale
    face = complex(keypoints[Joint.FACE])
    up = complex(normalize_vectors(np.array(face - body.neck - 0.3 * down))) * scale
    chest_width = 1j * down * max(0.3 * abs(complex(get_shoulder_vector(keypoints))) / scale, 0.06)
    trunk_regions: list[ComplexPoints] = [
        face + up * (0.11 + 0.08 * _ALONG + 0.07j * _ACROSS),
        face + up * (0.04 - 0.16 * _ALONG + 0.06j * _ACROSS),
        body.neck + up * (0.16 * _ALONG + 0.11j * _ACROSS),
        body.neck + down * (0.05 + 0.27 * _ALONG) + chest_width * _ACROSS,
        body.neck + down * (0.36 + 0.3 * _ALONG) + chest_width * _ACROSS,
    ]
    points, weights = np.array(trunk_regions), np.ones((len(trunk_regions), len(_ALONG)))
    weights[:2] *= visibility[Joint.FACE]
    weights[2:4] *= visibility[Joint.NECK]
    # The hips are often hidden or out of view while the abdomen shows.
    weights[4] *= (visibility[Joint.NECK] + visibility[Joint.BELLY]) / 2
    for wrist in WRISTS.tolist():  # A forearm and its hand may cover the head or the trunk.
        forearm = 1.3 * complex(keypoints[wrist] - keypoints[wrist - 1]) + 1e-6
        offsets = points - complex(keypoints[wrist - 1])
        distances = np.abs(offsets - (offsets / forearm).real.clip(0, 1) * forearm)
        weights[distances < 0.11 * scale] *= 1 - 0.9 * visibility[wrist]

    inner = SHOULDERS[_LIMB_SIDES] + np.arange(2)[:, None]
    bones: ComplexPoints = keypoints[inner + 1] - keypoints[inner]
    across: ComplexPoints = normalize_vectors(bones) * (0.02j * scale * _LIMB_EDGES)
    limb_points: ComplexPoints = keypoints[inner] + bones * (0.1 + 0.75 * _ALONG) + across
    limb_weights = np.minimum(visibility[inner], visibility[inner + 1])
    return np.vstack([points, limb_points]), np.vstack([weights, limb_weights])


def compute_descriptor(frame: Frame, body: ScaledBody, is_visible: Flags) -> AppearanceDescriptor:
    """Sample the person's colors. The regions at joints that are not `is_visible` count little."""
    points, weights = _get_sample_points(body, np.where(is_visible, 1.0, 0.1))
    side = 3 * _PIXELS_PER_SCALE
    window = Window(body.chest.real, body.chest.imag, body.scale / _PIXELS_PER_SCALE, side, side)
    colors = window.sample_map(frame.crop_rgb(window, border=cv2.BORDER_REPLICATE), points)
    thumbnail = frame.crop_unmasked_rgb(
        Window.from_image_size(frame.width, frame.height, max_side=16), border=cv2.BORDER_REPLICATE
    ).reshape(-1, 3)
    return AppearanceDescriptor(
        colors.astype(np.float32),
        (weights * frame.is_visible(to_points(points))).astype(np.float32),
        np.sort(thumbnail, axis=0)[len(thumbnail) // 2].astype(np.float32) + 1,
    )


def compute_pair_features(
    first: AppearanceDescriptor, second: AppearanceDescriptor, *, gain: Floats | float = 1.0
) -> Floats:
    """Return the differences of each region, after multiplying the colors of `first` by `gain`."""
    colors = np.stack([np.minimum(first.colors * gain, 255), second.colors])
    colors = np.log(colors + np.float32(_LOG_OFFSET)) @ _TO_OPPONENT_COLORS
    weights = np.stack([first.weights, second.weights]) + np.float32(1e-6)
    coverage = weights.mean(axis=-1)
    weights /= weights.sum(axis=-1, keepdims=True)

    # The cosine between the kernel density estimates of the two sample sets, for each kernel.
    samples = np.concatenate(colors, axis=1) / _KERNEL_SIGMAS[:, None, None]
    norms = (samples * samples).sum(axis=-1, keepdims=True) / 2
    kernels = np.exp(samples @ samples.swapaxes(-1, -2) - norms - norms.swapaxes(-1, -2))
    memberships = np.concatenate(weights[..., None] * np.eye(2, dtype=np.float32)[:, None, None], 1)
    products = memberships.swapaxes(-1, -2) @ kernels @ memberships
    cosines = products[..., 0, 1] / np.sqrt(products[..., 0, 0] * products[..., 1, 1])

    means = (weights[..., None] * colors).sum(axis=2)
    contrasts = (weights * np.abs(colors[..., 0] - means[..., :1])).sum(axis=2)
    contrast_change = np.abs(np.log((contrasts[0] + 0.03) / (contrasts[1] + 0.03)))
    differences = [np.ones(len(means[0])), *-np.log(cosines + 0.01), contrast_change]
    features: Floats = (np.array(differences) * np.sqrt(coverage.min(axis=0))).ravel()
    return features


def compare_descriptors(
    first: AppearanceDescriptor, second: AppearanceDescriptor, coefficients: Floats
) -> float:
    """Return the better score: under unchanged light, or under the frames' change of light."""
    return max(
        float(
            compute_pair_features(first, second, gain=gain) @ coefficients[:-1] + coefficients[-1]
        )
        for gain in (1.0, second.illumination / first.illumination)
    )


@dataclass(eq=False)
class AppearanceGallery:
    """One descriptor of a person for each of the front, the back and the two side views."""

    recent: deque[AppearanceDescriptor] = field(default_factory=lambda: deque(maxlen=_RECENT_COUNT))
    """The newest descriptors, including those that may show part of someone else."""
    _views: dict[int, tuple[AppearanceDescriptor, float]] = field(default_factory=dict)

    def add_view(self, descriptor: AppearanceDescriptor, body_angle: float, time: float) -> None:
        """Store `descriptor`, unless a recent one of the same view shows more of the person."""
        view = round(body_angle / (math.pi / 2)) % 4
        stored, stored_time = self._views.get(view, (descriptor, time))
        decay = math.exp((stored_time - time) / _GALLERY_TIME_CONSTANT)
        if descriptor.weights.sum() >= decay * stored.weights.sum():
            self._views[view] = descriptor, time

    def compute_missing_fraction(self, earlier: "AppearanceGallery") -> float:
        """Return the fraction of the best view of `earlier` that the recent descriptors lack."""
        stored = max((view.weights.sum() for view, _ in earlier._views.values()), default=0.0)
        shown = sum(new.weights.sum() for new in self.recent) / max(len(self.recent), 1)
        return float(1 - shown / stored) if stored > shown else 0.0

    def compute_score(self, earlier: "AppearanceGallery", count: int = _RECENT_COUNT) -> float:
        """Return the mean log-odds that the last `count` descriptors show the person of `earlier`.

        The calibrated decision threshold is 0.
        """
        views = [view for view, _ in earlier._views.values()]
        if not (views and self.recent):
            return -math.inf
        recent = [*self.recent][-count:]
        scores = [max(_compute_score(view, new) for view in views) for new in recent]
        return float(np.average(scores, weights=[new.weights.mean() ** 2 + 1e-6 for new in recent]))


@lru_cache(maxsize=1024)
def _compute_score(first: AppearanceDescriptor, second: AppearanceDescriptor) -> float:
    return compare_descriptors(first, second, load_model("reidentification")["coefficients"])
