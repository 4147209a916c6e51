"""The offered hand: an arm extended toward the robot, held steady, by a person who looks at it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.interaction.arms import ARMS, Arm, is_wrist_tracked
from puppet_pose.interaction.attention import (
    AttentionSettings,
    compute_attention_angle,
    compute_heading,
    locate_joints,
)
from puppet_pose.interaction.filters import HoldTimer, LowPassFilter, PersonStates
from puppet_pose.lifting.body_frames import compute_axis_rotation
from puppet_pose.pose import Pose
from puppet_pose.settings import declare_setting
from puppet_pose.skeleton import Joint

_PALM_TIME_CONSTANT = 0.2
_MAX_INTERRUPTION = 0.2
"""Seconds after which a withdrawn offer must again be held for `offer_hold_time`."""
_MAX_ARM_ELEVATION = math.radians(30)
"""A higher arm would lead the tool past the head."""


@dataclass(frozen=True, kw_only=True)
class HandoverSettings(AttentionSettings):
    """When a hand counts as offered."""

    offer_min_extension: float = declare_setting(
        0.35, "The minimum horizontal distance in meters from shoulder to palm.", limits=(0.1, 0.7)
    )
    offer_max_angle: float = declare_setting(
        45.0,
        "The maximum horizontal angle in degrees between the arm and the direction to the robot.",
        limits=(5, 180),
    )
    offer_max_displacement: float = declare_setting(
        0.06,
        "The maximum distance in meters of a steady palm from its recent average position.",
        limits=(0.01, 0.5),
    )
    offer_max_uncertainty: float = declare_setting(
        0.4, "The maximum uncertainty of the palm's position, in meters.", limits=(0.01, 2)
    )
    offer_hold_time: float = declare_setting(
        0.5, "Seconds for which all conditions must hold before the offer.", limits=(0, 10)
    )
    offer_timeout: float = declare_setting(
        0.3, "The age in seconds of the image at which its offer expires.", limits=(0.02, 5)
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class OfferedHand:
    """A hand that is offered to the robot."""

    person_id: int
    side: Literal["left", "right"]
    cell_from_hand: Floats
    """`(4, 4)`. The origin is the palm, x continues the forearm, and z is nearest to vertical."""
    uncertainty: float
    """The radius in meters that contains the true position with a probability of 95%."""
    duration: float
    """Seconds for which the hand has been offered."""
    stamp: float

    @property
    def position(self) -> Points:
        """`(3,)`, the palm in the cell's frame."""
        return self.cell_from_hand[:3, 3]


class HandoverDetector:
    """Finds the offered hand in one camera's images."""

    def __init__(self, settings: HandoverSettings | None = None) -> None:
        self.settings = settings or HandoverSettings()
        self._states = PersonStates(lambda: [_HandState(arm) for arm in ARMS])
        self._offer: OfferedHand | None = None

    def update(
        self, poses: Sequence[Pose], stamp: float, cell_from_camera: Floats, robot_points: Points
    ) -> None:
        """Take one frame's poses. Call it for every frame, also with no poses.

        The arm and the head must each point at one of the `(n, 3)` `robot_points`, which are in
        the cell's frame. While a selected person is in view, only that person can offer a hand.
        Among several offers the oldest wins, so that the robot's goal does not alternate.
        """
        has_selection = any(pose.selected for pose in poses)
        offers = [
            offer
            for pose, hands in self._states.pair_states(poses, stamp)
            for hand in hands
            if (
                offer := hand.update_offer(
                    pose, stamp, cell_from_camera, robot_points, self.settings
                )
            )
            and (pose.selected or not has_selection)
        ]
        self._offer = max(offers, key=lambda offer: offer.duration, default=None)

    def get_offered_hand(self, now: float) -> OfferedHand | None:
        """Return the latest frame's offer, unless its stamp is `offer_timeout` away from `now`."""
        if self._offer and abs(now - self._offer.stamp) <= self.settings.offer_timeout:
            return self._offer
        return None


class _HandState:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._palm_filter = LowPassFilter(_PALM_TIME_CONSTANT)
        self._timer = HoldTimer()
        self._is_looking = False

    def update_offer(
        self,
        pose: Pose,
        stamp: float,
        cell_from_camera: Floats,
        robot_points: Points,
        settings: HandoverSettings,
    ) -> OfferedHand | None:
        arm, joints = self._arm, locate_joints(pose, cell_from_camera)
        uncertainty = _get_measured_uncertainty(pose, arm)
        if joints is None or not uncertainty <= settings.offer_max_uncertainty:
            self._update_timer(False, stamp, settings)
            return None
        heading = compute_heading(pose, cell_from_camera)
        head_angle = _compute_min_angle(joints[Joint.FACE], heading, robot_points)
        self._is_looking = settings.is_looking(head_angle, self._is_looking)
        mean_palm = self._palm_filter.update_mean(joints[arm.palm], stamp)
        is_offered = (
            self._is_looking
            and math.dist(joints[arm.palm], mean_palm) <= settings.offer_max_displacement
            and _is_extended_toward(joints[arm.shoulder], joints[arm.palm], robot_points, settings)
        )
        duration = self._update_timer(is_offered, stamp, settings)
        if not is_offered or duration is None:
            return None
        cell_from_hand = np.eye(4)
        cell_from_hand[:3, :3] = compute_axis_rotation(joints[arm.wrist] - joints[arm.elbow])
        cell_from_hand[:3, 3] = mean_palm
        return OfferedHand(
            person_id=pose.id,
            side=arm.side,
            cell_from_hand=cell_from_hand,
            uncertainty=uncertainty,
            duration=max(duration - settings.offer_hold_time, 0.0),
            stamp=stamp,
        )

    def _update_timer(
        self, is_offered: bool, stamp: float, settings: HandoverSettings
    ) -> float | None:
        return self._timer.update_condition(
            is_offered, stamp, hold_time=settings.offer_hold_time, release_time=_MAX_INTERRUPTION
        )


def _get_measured_uncertainty(pose: Pose, arm: Arm) -> float:
    """Return the palm's uncertainty, or infinity unless this frame's depth measured the wrist."""
    body = pose.body3d
    if body is None or pose.occluded[arm.wrist] or not body.from_depth[arm.wrist]:
        return math.inf
    return float(body.uncertainty[arm.palm]) if is_wrist_tracked(pose, arm) else math.inf


def _compute_min_angle(position: Points, heading: float, targets: Points) -> float:
    angles = (compute_attention_angle(position, heading, target) for target in targets)
    return min(angles, default=math.nan)


def _is_extended_toward(
    shoulder: Points, palm: Points, robot_points: Points, settings: HandoverSettings
) -> bool:
    x, y, z = (palm - shoulder).tolist()
    angle = _compute_min_angle(shoulder, math.atan2(y, x), robot_points)
    return (
        math.hypot(x, y) >= settings.offer_min_extension
        and math.atan2(z, math.hypot(x, y)) <= _MAX_ARM_ELEVATION
        and math.degrees(angle) <= settings.offer_max_angle
    )
