"""The contour likelihood: how well a part's outline matches the image's edges (Ma et al., Eq. 10).

A cell's histogram of oriented gradients is stored as its first Fourier terms: its mass, and the
cosine and sine of twice the angle. Rotating it to a part's direction is then one complex product,
so one map serves every candidate.
"""

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, normalize_vectors, sigmoid
from puppet_pose.models.loader import load_model
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.person_crop import PersonCrop

RING_RADII = (0.5, 1.0, 1.5)
"""The sampled rings: inside, on and outside the outline, as in the paper."""
_GRADIENT_NOISE = 12.0
"""Tuned: contrast normalization does not amplify Sobel responses below this, in gray levels."""


def compute_gradient_map(crop: PersonCrop) -> Floats:
    """Return `(rows, columns, 3)`: the three terms of the cell around each pixel."""
    gray = cv2.cvtColor(crop.rgb, cv2.COLOR_RGB2GRAY)
    gradient_x, gradient_y = (cv2.Sobel(gray, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    # OpenCV's own magnitude depends on how the arrays are aligned, so it is not deterministic.
    magnitude = np.sqrt(gradient_x * gradient_x + gradient_y * gradient_y) + np.float32(1e-3)
    gain = 1 / (magnitude * (cv2.blur(magnitude, (13, 13)) + np.float32(_GRADIENT_NOISE)))
    squared_x, squared_y = gradient_x * gradient_x * gain, gradient_y * gradient_y * gain
    terms = [squared_x + squared_y, squared_x - squared_y, 2 * gradient_x * gradient_y * gain]
    return np.asarray(cv2.blur(cv2.merge(terms), (3, 3)))


def extract_contour_features(
    crop: PersonCrop, points: ComplexPoints, bones: ComplexPoints
) -> Floats:
    """Return the cells at `(..., points)`, rotated to `(...)` bones, as `(..., points * 3)`."""
    cells = crop.window.sample_map(compute_gradient_map(crop), points)
    rotation = (normalize_vectors(bones).conj() ** 2).astype(np.complex64)[..., None]
    rotated = (cells[..., 1] + 1j * cells[..., 2]) * rotation
    return np.concatenate([cells[..., 0], rotated.real, rotated.imag], axis=-1)


def compute_contour_likelihood(
    topology: SkeletonTopology, crop: PersonCrop, points: ComplexPoints, bodies: ComplexPoints
) -> Floats:
    """Return each part's SVM output as a probability; `points` are its rings at `RING_RADII`."""
    model = load_model("contour")
    features = extract_contour_features(crop, points, topology.get_bone_vectors(bodies).T)
    margins = (features @ model["svm"][topology.part_kinds, :, None])[..., 0]
    slope, offset = model["platt"][topology.part_kinds].T[..., None]
    return sigmoid(-(slope * margins + offset))
