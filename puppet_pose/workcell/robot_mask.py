"""The pixels that the robot covers, for the `mask` of `Tracker.update`."""

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Indices, Points
from puppet_pose.image.depth import convert_to_meters
from puppet_pose.image.window import Window
from puppet_pose.workcell.camera_geometry import CameraGeometry, sample_image
from puppet_pose.workcell.capsules import Capsules, transform_points
from puppet_pose.workcell.observation import ROBOT_MARGIN

_MAX_SIDE = 320
_SPHERE_FRACTIONS = np.linspace(0, 1, 4)[:, None]
_OUTLINE_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
_MIN_DEPTH = 0.02


def compute_robot_mask(
    robot: Capsules, geometry: CameraGeometry, depth: Image | None = None
) -> Flags:
    """Return a mask of the whole image, at most 320 pixels long, true where `robot` is visible.

    The pixels in which `depth` shows something in front of the robot are false.
    """
    camera, size = geometry.camera, geometry.size
    window = Window.from_image_size(*size, max_side=_MAX_SIDE)
    shape = window.height, window.width
    ends: Points = (
        transform_points(robot.ends, np.linalg.inv(geometry.cell_from_camera)) - camera.origin
    )
    centers: Points = ends[:, :1] * (1 - _SPHERE_FRACTIONS) + ends[:, 1:] * _SPHERE_FRACTIONS
    radii: Floats = robot.radii[:, None] + ROBOT_MARGIN
    outlines = _compute_sphere_outlines(centers, radii[..., None])
    outlines[..., 2] = np.maximum(outlines[..., 2], _MIN_DEPTH)
    pixels = camera.project_points(outlines.reshape(-1, 3), size)
    scale: Floats = np.divide(shape[::-1], size)
    pixels = (pixels + 0.5) * scale - 0.5
    vertices: Indices = np.rint(pixels).astype(np.int32)
    vertices = vertices.reshape(*outlines.shape[:3], 2)

    # The hull of each two neighboring spheres is drawn with its nearest depth, far hulls first.
    pairs: Indices = np.concatenate([vertices[:, :-1], vertices[:, 1:]], axis=2)
    hulls: Indices = pairs.reshape(-1, 2 * len(_OUTLINE_ANGLES), 2)
    near_depths: Floats = (np.minimum(centers[:, :-1, 2], centers[:, 1:, 2]) - radii).ravel()
    far_depths: Floats = (np.maximum(centers[:, :-1, 2], centers[:, 1:, 2]) + radii).ravel()
    robot_depths = np.full(shape, np.inf, np.float32)
    for index in np.argsort(-near_depths):
        if far_depths[index] > _MIN_DEPTH:
            hull = cv2.convexHull(hulls[index])
            cv2.fillConvexPoly(robot_depths, hull, (float(near_depths[index]),))
    mask: Flags = np.isfinite(robot_depths)
    if depth is not None:
        mask &= ~(convert_to_meters(sample_image(depth, shape)) < robot_depths)
    return mask


def _compute_sphere_outlines(centers: Points, radii: Points) -> Points:
    """Return for each sphere a ring of the points at which the camera's rays touch it."""
    distances: Floats = np.linalg.norm(centers, axis=-1, keepdims=True) + 1e-9
    directions: Points = centers / distances
    sines: Floats = np.minimum(radii / distances, 0.999)
    first_axes = np.cross(directions, np.eye(3)[abs(directions).argmin(axis=-1)])
    first_axes /= np.linalg.norm(first_axes, axis=-1, keepdims=True) + 1e-9
    second_axes = np.cross(directions, first_axes)
    ring = first_axes[..., None, :] * np.cos(_OUTLINE_ANGLES)
    ring += second_axes[..., None, :] * np.sin(_OUTLINE_ANGLES)
    ring_centers, ring_radii = centers * (1 - sines**2), radii * np.sqrt(1 - sines**2)
    outlines: Points = ring_centers[..., None, :] + ring * ring_radii[..., None]
    return outlines
