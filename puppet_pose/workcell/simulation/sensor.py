"""A simulated RGB-D camera: its mounting, and the noise and dropouts of its images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Image
from puppet_pose.camera import create_pinhole_camera
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.camera_mount import parse_camera_pose
from puppet_pose.workcell.simulation.renderer import Renderer
from puppet_pose.workcell.simulation.solids import Box, Point3, Room, Solid

_EDGE_DEPTH_STEP = 0.25
"""Meters between adjacent pixels that make a depth edge."""
_EDGE_WIDTH = 3 / 640
"""The mean width of the dropout band along a depth edge, as a fraction of the image's width."""
_NOISE_OFFSET_COUNT = 16381


@dataclass(frozen=True)
class CameraSpec:
    """The mounting and the sensor of one camera. Angles are degrees."""

    position: Point3 = (5.2, 0.0, 2.3)
    roll: float = 0.0
    pitch: float = 28.0
    yaw: float = 180.0
    field_of_view: float = 70.0
    size: tuple[int, int] = (160, 120)
    depth_noise: float = 0.001
    """The standard deviation at 1 m, in meters. It grows with the square of the depth."""
    dropout_rate: float = 0.002
    """The fraction of the pixels that lose their depth at random, in each frame."""
    max_depth: float = 12.0

    @property
    def pose_text(self) -> str:
        """The value of the `camera_pose` parameter."""
        angles = map(math.radians, (self.roll, self.pitch, self.yaw))
        return " ".join(f"{value:.6g}" for value in (*self.position, *angles))

    def create_geometry(self) -> CameraGeometry:
        camera = create_pinhole_camera(*self.size, self.field_of_view)
        return CameraGeometry(camera, self.size, parse_camera_pose(self.pose_text))


class Capture(NamedTuple):
    color: Image
    """uint8, BGR."""
    depth: Image
    """uint16 millimeters; 0 is unknown."""
    true_depth: Image
    """float32 meters, with no noise or dropout."""


class SimulatedSensor:
    def __init__(self, spec: CameraSpec, room: Room, random: np.random.Generator) -> None:
        self.spec, self.geometry = spec, spec.create_geometry()
        self._renderer = Renderer(
            room, self.geometry.camera.matrix, spec.size, self.geometry.cell_from_camera
        )
        self._random = random
        # Each frame reads these tables at a random offset, which is cheaper than new samples.
        sample_count = math.prod(spec.size) + _NOISE_OFFSET_COUNT
        self._normal_samples = random.standard_normal(sample_count, np.float32)
        self._uniform_samples = random.random(sample_count, np.float32)
        self._color_noise = random.integers(0, 7, (sample_count, 3), np.uint8)

    def capture_images(self, props: Sequence[Box], solids: Sequence[Solid]) -> Capture:
        """Return the noisy images of the room with `props` and `solids` in it."""
        color, depth, absorbing_pixels = self._renderer.render_images(props, solids)
        noise = self._read_samples(self._normal_samples) * (self.spec.depth_noise * depth**2)
        millimeters = ((depth + noise) * 1000).astype(np.uint16)

        uniform = self._read_samples(self._uniform_samples)
        is_edge = np.abs(cv2.Laplacian(depth, cv2.CV_32F)) > _EDGE_DEPTH_STEP
        # An edge is two pixels wide at every resolution, so small images lose only a part of it.
        is_missing = is_edge & (uniform < _EDGE_WIDTH * self.spec.size[0] / 2)
        is_missing |= (uniform < self.spec.dropout_rate) | (depth > self.spec.max_depth)
        millimeters[is_missing] = 0
        millimeters.flat[absorbing_pixels] = 0
        color += self._read_samples(self._color_noise)
        return Capture(color, millimeters, depth)

    def capture_covered_images(self) -> Capture:
        """Return the images of a camera whose lens is covered."""
        shape = self.spec.size[::-1]
        color = self._read_samples(self._color_noise) + 8
        return Capture(color, np.zeros(shape, np.uint16), np.zeros(shape, np.float32))

    def _read_samples(self, samples: Floats | Image) -> Image:
        width, height = self.spec.size
        offset = self._random.integers(_NOISE_OFFSET_COUNT)
        return samples[offset : offset + width * height].reshape(height, width, *samples.shape[1:])
