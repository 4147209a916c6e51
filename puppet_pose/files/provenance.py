"""The metadata that is needed to reproduce a run."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from puppet_pose.camera import Camera
from puppet_pose.config import Config
from puppet_pose.downloads import compute_sha256
from puppet_pose.models.loader import MODEL_DIRECTORY, find_network_file
from puppet_pose.skeleton import KEYPOINT_COUNT, KEYPOINT_NAMES
from puppet_pose.version import __version__

FORMAT_VERSION = 1
"""Increases when a field of the outputs is removed or changes its meaning."""


def create_provenance(config: Config) -> dict[str, Any]:
    """Return the versions, the settings and the SHA-256 of every model that they use."""
    paths = sorted(MODEL_DIRECTORY.glob("*.npz"))
    if config.detector == "blazepose":
        networks = sorted(MODEL_DIRECTORY.glob("*.tflite"))
        paths += [find_network_file(network.stem, config.model_dir) for network in networks]
    if config.detector == "movenet":
        paths.append(Path(config.movenet_path).expanduser())
    return {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "keypoint_names": KEYPOINT_NAMES[: KEYPOINT_COUNT[config.body]],
        "config": dataclasses.asdict(config),
        "models": {path.name: compute_sha256(path) for path in paths},
    }


def describe_camera(camera: Camera, image_size: tuple[int, int]) -> dict[str, Any]:
    """Return the calibration in use as JSON values, which `read_calibration` can read back."""
    polynomial_model = "plumb_bob" if camera.distortion.size <= 5 else "rational_polynomial"
    return {
        "image_width": image_size[0],
        "image_height": image_size[1],
        "camera_matrix": camera.matrix.tolist(),
        "distortion_model": "equidistant" if camera.fisheye else polynomial_model,
        "distortion_coefficients": camera.distortion.tolist(),
        "projection_matrix": (camera.matrix @ np.c_[np.eye(3), -camera.origin]).tolist(),
    }
