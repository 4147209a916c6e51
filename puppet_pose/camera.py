"""A camera's calibration."""

import functools
import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.errors import InputError

_COEFFICIENT_COUNTS = (4, 5, 8, 12, 14)
_ZERO_VECTOR = np.zeros(3)


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera with OpenCV's lens model, for images of the size being tracked.

    A calibration that cannot be used raises `InputError`.
    """

    matrix: Floats
    """`(3, 3)`, the K of `sensor_msgs/CameraInfo`."""
    distortion: Floats = field(default_factory=lambda: np.zeros(5))
    """Its D. Empty means none."""
    fisheye: bool = False
    """Whether D holds the four coefficients of the equidistant model."""
    origin: Floats = field(default_factory=lambda: np.zeros(3))
    """`(3,)`, the optical centre in metres, in the frame in which results are reported.

    It is nonzero for the second camera of a stereo pair. Rays start at the optical centre.
    """

    def __post_init__(self) -> None:
        try:
            matrix = np.array(self.matrix, float).reshape(3, 3)
            distortion = np.array(self.distortion, float).ravel()
            origin = np.array(self.origin, float).reshape(3)
        except (TypeError, ValueError):
            raise InputError("a camera is a 3x3 matrix and a list of coefficients") from None
        focal = matrix.diagonal()[:2]
        if not (np.isfinite(matrix).all() and (focal > 0).all() and (matrix[2] == (0, 0, 1)).all()):
            raise InputError(
                "the camera matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] "
                f"with fx and fy above 0, not {matrix.tolist()}"
            )
        distortion = distortion if distortion.size else np.zeros(4)
        counts = _COEFFICIENT_COUNTS[:1] if self.fisheye else _COEFFICIENT_COUNTS
        if distortion.size not in counts or not np.isfinite(distortion).all():
            raise InputError(
                f"the camera's distortion must be {' or '.join(map(str, counts))} finite numbers, "
                f"not {distortion.tolist()}"
            )
        if not np.isfinite(origin).all():
            raise InputError(f"the camera's origin must be finite, not {origin.tolist()}")
        object.__setattr__(self, "origin", origin)
        object.__setattr__(self, "matrix", matrix)
        object.__setattr__(self, "distortion", distortion)

    def compute_rays(self, pixels: Points, size: tuple[int, int]) -> Points:
        """Return the `(n, 3)` rays through `(n, 2)` pixels, scaled to a depth of one metre.

        A distortion model is valid only inside the image, whose width and height are `size`.
        Outside it, the rays are extrapolated with a pinhole model.
        """
        inside = np.minimum(np.maximum(pixels, 0.0), size, dtype=float)
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        rays = np.ones((len(pixels), 3))
        rays[:, :2] = undistort(inside[:, None], self.matrix, self.distortion).reshape(-1, 2)
        rays[:, :2] += (pixels - inside) / self.matrix.diagonal()[:2]
        return rays

    def project_points(self, points: Points, size: tuple[int, int]) -> Points:
        """Return the `(n, 2)` pixels of `(n, 3)` points with z > 0; inverts `compute_rays`."""
        right, bottom = size
        border = np.array([(x, y) for x in (0, right / 2, right) for y in (0, bottom / 2, bottom)])
        border_rays = self.compute_rays(border, size)
        rays = points / points[:, 2:]
        inside = np.clip(rays, border_rays.min(axis=0), border_rays.max(axis=0))
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        pixels, _ = project(
            inside[:, None], _ZERO_VECTOR, _ZERO_VECTOR, self.matrix, self.distortion
        )
        extrapolation: Points = (rays - inside)[:, :2] * self.matrix.diagonal()[:2]
        projected: Points = extrapolation + pixels.reshape(-1, 2)
        return projected


@functools.lru_cache(maxsize=8)
def create_pinhole_camera(width: int, height: int, field_of_view: float) -> Camera:
    """Return an ideal camera with a horizontal `field_of_view` in degrees."""
    focal = width / 2 / math.tan(math.radians(field_of_view) / 2)
    return Camera(np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]))
