"""The learned scene of each camera, and the file that stores them."""

import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from puppet_pose.arrays import Flags, Floats
from puppet_pose.errors import InputError
from puppet_pose.workcell.camera_geometry import CameraGeometry, RayGrid

_MAX_UNCOMPRESSED_BYTES = 50_000_000
_DEFAULT_NOISE = 0.0025
"""For a file without the key `noise`. It is typical of a stereo camera."""


@dataclass(frozen=True, eq=False)
class Scene:
    """The depth of the empty cell, from one camera."""

    depths: Floats
    """`(rows, columns)` meters. Infinite where the camera gave no reading."""
    is_steady: Flags
    """Where the camera nearly always gave a reading."""
    cell_from_camera: Floats
    camera_matrix: Floats
    noise: float
    """The standard deviation of a reading at 1 m. It grows with the square of the depth."""
    smoothed_noise: float
    """The same after a median over 3 by 3 samples."""

    def matches_geometry(self, geometry: CameraGeometry) -> bool:
        """Return whether the scene was learned with this calibration and camera pose."""
        return geometry.matches_calibration(self.camera_matrix, self.cell_from_camera)

    def matches_rays(self, rays: RayGrid) -> bool:
        """Return whether `depths` has one value for each of the `rays`."""
        return self.depths.shape == rays.shape and self.matches_geometry(rays.geometry)


def load_scenes(path: Path) -> dict[str, Scene]:
    """Return the scenes in `path` by camera name, or none if the file is missing or empty."""
    try:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return {}
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNCOMPRESSED_BYTES:
                raise ValueError
        with np.load(path) as arrays:
            prefixes = [key.removesuffix("metres") for key in arrays if key.endswith("metres")]
            if not prefixes:
                raise ValueError
            return {prefix.rstrip("/"): _read_scene(arrays, prefix) for prefix in prefixes}
    except (OSError, EOFError, KeyError, TypeError, ValueError, MemoryError, zipfile.BadZipFile):
        raise InputError(
            f"scene_file {path} exists but cannot be read as a learned scene, so it is not "
            "overwritten. Name another file, or delete this one."
        ) from None


def save_scenes(path: Path, scenes: Mapping[str, Scene]) -> None:
    """Write `scenes` to `path` atomically. A file that is not a scene file is never replaced."""
    arrays: dict[str, Any] = {}
    for name, scene in (load_scenes(path) | dict(scenes)).items():
        prefix = f"{name}/" if name else ""
        arrays |= {
            f"{prefix}metres": scene.depths,
            f"{prefix}steady": scene.is_steady,
            f"{prefix}placement": scene.cell_from_camera,
            f"{prefix}matrix": scene.camera_matrix,
            f"{prefix}noise": scene.noise,
            f"{prefix}smoothed_noise": scene.smoothed_noise,
        }
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as directory:
            partial = Path(directory, "scene.npz")
            np.savez(partial, **arrays)
            partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write scene_file {path}: {error.strerror}.") from None


def _read_scene(arrays: Mapping[str, Any], prefix: str) -> Scene:
    depths = arrays[f"{prefix}metres"].astype(np.float32)
    scene = Scene(
        np.where(depths > 0, depths, np.float32(np.inf)),
        arrays[f"{prefix}steady"].astype(bool).reshape(depths.shape),
        arrays[f"{prefix}placement"].astype(float).reshape(4, 4),
        arrays[f"{prefix}matrix"].astype(float).reshape(3, 3),
        float(arrays.get(f"{prefix}noise", _DEFAULT_NOISE)),
        float(arrays.get(f"{prefix}smoothed_noise", _DEFAULT_NOISE / 2)),
    )
    if (
        depths.ndim != 2
        or not depths.size
        or not (0 < scene.noise < 1 and 0 < scene.smoothed_noise < 1)
    ):
        raise ValueError
    return scene
