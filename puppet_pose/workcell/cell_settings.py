"""The settings of a human-robot cell. Lengths are meters and durations are seconds."""

from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import Flags, Points
from puppet_pose.errors import InputError
from puppet_pose.interaction.attention import AttentionSettings
from puppet_pose.interaction.gestures import Gesture
from puppet_pose.settings import declare_setting
from puppet_pose.workcell.robot_model import RobotSettings

_RELEASE_GESTURES = (Gesture.ARMS_CROSSED, Gesture.WAVING, Gesture.BOTH_HANDS_RAISED)


def _declare_fixed(default: float, description: str, low: float, high: float) -> float:
    return declare_setting(default, description, limits=(low, high), live=False)


def _declare_bound(default: float, description: str) -> float:
    return _declare_fixed(default, f"The {description} that the cameras must cover.", -100, 100)


@dataclass(frozen=True, kw_only=True)
class CellSettings(AttentionSettings, RobotSettings):
    """The cell's bounds, the terms of the protective distance, and the inputs' timeouts."""

    cell_frame: str = declare_setting(
        "",
        "The TF frame of the cell, with z up. Empty: the robot's base, or base_link.",
        live=False,
    )
    cell_min_x: float = _declare_bound(-2.0, "minimum x")
    cell_max_x: float = _declare_bound(2.0, "maximum x")
    cell_min_y: float = _declare_bound(-2.0, "minimum y")
    cell_max_y: float = _declare_bound(2.0, "maximum y")
    cell_min_z: float = _declare_fixed(
        -1.2, "The height of the floor, unless the depth image shows the floor.", -100, 100
    )
    cell_max_z: float = _declare_fixed(2.2, "The height of the cell's top.", -100, 100)

    human_speed: float = _declare_fixed(
        1.6, "v_h in m/s. A faster measured approach replaces it.", 0, 5
    )
    robot_speed: float = _declare_fixed(
        1.0, "v_r at full speed, in m/s. A faster measured approach replaces it.", 0, 10
    )
    reaction_time: float = _declare_fixed(
        0.1, "T_r: the time from a published scale to the start of braking.", 0, 5
    )
    stopping_time: float = _declare_fixed(0.3, "T_s: the robot's braking time.", 0, 5)
    stopping_distance: float = _declare_fixed(0.2, "S_s: the robot's braking distance.", 0, 5)
    intrusion_distance: float = _declare_fixed(
        0.1, "C: how far a hand can intrude before it is detected.", 0, 5
    )
    position_error: float = _declare_fixed(
        0.05, "Z_r: the error in the positions of the robot and the cameras.", 0, 2
    )

    slowing_distance: float = _declare_fixed(
        1.0, "The scale rises from 0 to 1 over this distance beyond S.", 0.01, 10
    )
    hysteresis: float = _declare_fixed(
        0.1, "The additional distance that the scale needs in order to rise.", 0, 2
    )
    min_stop_time: float = _declare_fixed(0.8, "The minimum duration of a stop.", 0, 60)
    max_scale_rate: float = _declare_fixed(
        1.0, "The maximum increase of the scale in one second.", 0.01, 1000
    )
    resume_delay: float = _declare_fixed(
        0.5, "How long the scale stays 0 after the cause of a stop has ended.", 0, 60
    )
    looking_away_scale: float = declare_setting(
        1.0, "The maximum scale while the operator looks away. 1 disables it.", limits=(0, 1)
    )

    min_body_width: float = _declare_fixed(
        0.4, "An occluded region that is narrower than this cannot hide a person.", 0.2, 0.6
    )
    min_body_height: float = _declare_fixed(
        0.8, "An occluded region that is lower than this cannot hide a person.", 0.3, 1.8
    )
    arm_reach: float = _declare_fixed(
        0.8, "How far a person can reach through space that is not observed.", 0, 2
    )
    count_people: bool = declare_setting(
        True,
        "Release an occluded region when everyone who entered it has come out. If false, each "
        "visit to one needs acknowledge.",
        live=False,
    )

    use_depth: bool = declare_setting(
        True, "Detect occupancy in depth. If false, in the color image.", live=False
    )
    scene_file: str = declare_setting(
        "", "The file for the learned depth scene. Empty: learn it at each start.", live=False
    )
    event_file: str = declare_setting(
        "", "A JSON Lines file to which every stop and resume is appended.", live=False
    )
    max_blind_share: float = _declare_fixed(
        0.05, "The fraction of the image in which the cell may lose its depth.", 0, 1
    )
    input_timeout: float = _declare_fixed(
        0.2, "An input that is silent for this long has failed.", 0.02, 5
    )
    frozen_timeout: float = _declare_fixed(
        0.2, "A camera whose images are identical for this long is frozen.", 0.02, 86400
    )
    max_age: float = _declare_fixed(0.5, "Data with an older stamp is stale.", 0.02, 5)

    hold_on_raised_hand: bool = declare_setting(
        False, "Anyone's raised hand holds the scale at 0.", live=False
    )
    release_gesture: str = declare_setting(
        Gesture.ARMS_CROSSED.value,
        "The operator's gesture that ends a hold by a raised hand.",
        choices=tuple(gesture.value for gesture in _RELEASE_GESTURES),
        live=False,
    )
    collaborative_speed_scale: float = _declare_fixed(
        0.0, "The maximum scale in the collaborative mode. 0 disables that mode.", 0, 0.5
    )
    collaborative_distance: float = _declare_fixed(
        0.25, "In that mode, the operator's head, torso or legs stop the robot this near.", 0.1, 5
    )
    collaborative_timeout: float = _declare_fixed(
        30.0, "The time after which that mode reverts to production.", 0.1, 3600
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis, low, high in zip("xyz", *self.corners, strict=True):
            if low >= high:
                raise InputError(
                    f"cell_min_{axis} ({low:g}) must be below cell_max_{axis} ({high:g})."
                )

    @property
    def frame(self) -> str:
        """The name of the cell's TF frame."""
        base = self.frames[0] if self.frames else f"{self.robot_prefix}base_link"
        return (self.cell_frame or base).removeprefix("/")

    @property
    def corners(self) -> Points:
        """`(2, 3)`, the minimum and the maximum corner of the cell."""
        return np.array(
            [
                (self.cell_min_x, self.cell_min_y, self.cell_min_z),
                (self.cell_max_x, self.cell_max_y, self.cell_max_z),
            ]
        )

    def contains_points(self, points: Points) -> Flags:
        """Return which of the `(n, 3)` points are inside the cell's bounds."""
        minimum, maximum = self.corners
        is_inside: Flags = ((points >= minimum) & (points <= maximum)).all(axis=1)
        return is_inside

    def compute_protective_distance(
        self, age: float, body_speed: float = 0.0, robot_speed: float = 0.0
    ) -> float:
        """Return `S = v_h (T_r + T_s) + v_r T_r + S_s + C + Z_r`, with `age` added to T_r.

        Z_d, the sensor's uncertainty, is already subtracted from the measured distance. A measured
        speed counts only above the configured one, because either side may accelerate.
        """
        reaction_time = self.reaction_time + age
        return (
            max(self.human_speed, body_speed) * (reaction_time + self.stopping_time)
            + max(self.robot_speed, robot_speed) * reaction_time
            + self.stopping_distance
            + self.intrusion_distance
            + self.position_error
        )
