"""Attention: the horizontal angle between a person's head and a target.

The head's pitch is not measured, so heights have no effect.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.interaction.filters import PersonStates
from puppet_pose.lifting.body_frames import compute_image_x_sign
from puppet_pose.pose import Pose, State
from puppet_pose.settings import Settings, declare_setting
from puppet_pose.skeleton import Joint

_HYSTERESIS_DEGREES = 10.0
_MAX_CAMERA_ELEVATION = math.radians(70)
"""A camera higher above the face than this sees the top of the head, and not its yaw."""


@dataclass(frozen=True, kw_only=True)
class AttentionSettings(Settings):
    """When a person counts as looking at a target."""

    attention_angle: float = declare_setting(
        60.0,
        "Degrees between the head's direction and a target, beyond which a person looks away.",
        limits=(15, 180),
    )

    def is_looking(self, angle: float, was_looking: bool) -> bool:
        """Return whether `angle` (radians) counts as looking. An unknown angle, NaN, does not."""
        hysteresis = 0.0 if was_looking else _HYSTERESIS_DEGREES
        return math.degrees(angle) <= self.attention_angle - hysteresis


@dataclass(frozen=True)
class Attention:
    """One person's attention to one target."""

    angle: float
    """Radians from 0 to pi, or NaN when unknown."""
    is_looking: bool
    duration: float
    """Seconds for which `is_looking` has had this value."""


def compute_heading(pose: Pose, cell_from_camera: Floats) -> float:
    """Return the head's direction in radians about the cell's z axis from its x axis, or NaN.

    `cell_from_camera` is the `(4, 4)` transform from the camera's optical frame.
    """
    if pose.body3d is None:
        return math.nan
    x, y, z = (cell_from_camera[:3, :3] @ -pose.body3d.positions[Joint.FACE]).tolist()
    if math.atan2(abs(z), math.hypot(x, y)) > _MAX_CAMERA_ELEVATION:
        return math.nan
    yaw = compute_image_x_sign(pose) * pose.head_angle
    return math.remainder(math.atan2(y, x) + yaw, math.tau)


def compute_attention_angle(position: Points, heading: float, target: Points) -> float:
    """Return the radians between `heading` and the direction from `position` to `target`."""
    bearing = math.atan2(target[1] - position[1], target[0] - position[0])
    return abs(math.remainder(bearing - heading, math.tau))


def locate_joints(pose: Pose, cell_from_camera: Floats) -> Points | None:
    """Return `Body3D.positions` in the cell's frame, or None if they are predicted or unknown."""
    if pose.body3d is None or pose.state != State.MEASURED:
        return None
    joints = pose.body3d.positions @ cell_from_camera[:3, :3].T + cell_from_camera[:3, 3]
    return joints if np.isfinite(joints).all() else None


class AttentionEstimator:
    """Follows the attention of everyone in one camera's images."""

    def __init__(self, settings: AttentionSettings | None = None) -> None:
        self.settings = settings or AttentionSettings()
        self._states: PersonStates[dict[str, tuple[bool, float]]] = PersonStates(dict)
        """For each target: whether the person is looking, and the stamp of the last change."""

    def update(
        self,
        poses: Sequence[Pose],
        stamp: float,
        cell_from_camera: Floats,
        targets: Mapping[str, Points],
    ) -> dict[int, dict[str, Attention]]:
        """Return the attention by person id and target name. Call it for every frame.

        `targets` are `(3,)` points in the cell's frame. A target of NaN gives an unknown angle.
        """
        results: dict[int, dict[str, Attention]] = {}
        for pose, state in self._states.pair_states(poses, stamp):
            joints = locate_joints(pose, cell_from_camera)
            heading = compute_heading(pose, cell_from_camera)
            previous, results[pose.id] = state.copy(), {}
            state.clear()
            for name, target in targets.items():
                angle = math.nan
                if joints is not None:
                    angle = compute_attention_angle(joints[Joint.FACE], heading, target)
                was_looking, change_stamp = previous.get(name, (False, stamp))
                is_looking = self.settings.is_looking(angle, was_looking)
                if is_looking != was_looking:
                    change_stamp = stamp
                state[name] = (is_looking, change_stamp)
                results[pose.id][name] = Attention(angle, is_looking, stamp - change_stamp)
        return results
