"""Corrects a pose from a camera that flips its image horizontally."""

from dataclasses import replace

import numpy as np

from puppet_pose.pose import Body3D, Pose
from puppet_pose.skeleton import MIRRORED

_FLIP_X = np.array([-1.0, 1.0, 1.0])


def correct_mirrored_pose(pose: Pose) -> Pose:
    """Swap the left and right labels, and negate x in 3D. Pixels and angles stay the image's."""
    order = MIRRORED[: len(pose.keypoints)]
    body3d = None
    if pose.body3d is not None:
        rows = [*order, len(order) + 1, len(order)]
        body3d = Body3D(
            positions=pose.body3d.positions[rows] * _FLIP_X,
            velocities=pose.body3d.velocities[rows] * _FLIP_X,
            uncertainty=pose.body3d.uncertainty[rows],
            from_depth=pose.body3d.from_depth[rows],
        )
    return replace(
        pose,
        keypoints=pose.keypoints[order],
        confidence=pose.confidence[order],
        uncertainty=pose.uncertainty[order],
        occluded=pose.occluded[order],
        body3d=body3d,
    )
