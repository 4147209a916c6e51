"""Gestures: rules over the tracked joints that must hold for some time."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from puppet_pose.arrays import Floats
from puppet_pose.interaction.arms import (
    ARMS,
    compute_spine_direction,
    measure_arm,
    normalize_vector,
)
from puppet_pose.interaction.filters import HoldTimer, LowPassFilter, PersonStates
from puppet_pose.interaction.gesture_rules import (
    PointingDetector,
    Ray,
    WaveDetector,
    are_arms_crossed,
    is_hand_raised,
)
from puppet_pose.pose import Pose
from puppet_pose.settings import Settings, declare_setting

_UP_TIME_CONSTANT = 5.0
"""Seconds over which the spine is averaged, so that bending over does not redefine "up"."""


class Gesture(StrEnum):
    """Sides are the person's own. Several gestures can be active together."""

    LEFT_HAND_RAISED = "left_hand_raised"
    RIGHT_HAND_RAISED = "right_hand_raised"
    BOTH_HANDS_RAISED = "both_hands_raised"
    WAVING = "waving"
    ARMS_CROSSED = "arms_crossed"
    POINTING = "pointing"


RAISED_HAND_GESTURES = frozenset(
    {Gesture.LEFT_HAND_RAISED, Gesture.RIGHT_HAND_RAISED, Gesture.BOTH_HANDS_RAISED}
)


@dataclass(frozen=True, kw_only=True)
class GestureSettings(Settings):
    """How long a gesture takes to start and to end."""

    gesture_hold_time: float = declare_setting(
        0.4, "Seconds for which a gesture must be held before it is reported.", limits=(0, 10)
    )
    gesture_release_time: float = declare_setting(
        0.2, "Seconds for which a gesture may be interrupted before it ends.", limits=(0, 10)
    )


@dataclass(frozen=True, eq=False)
class ActiveGesture:
    """A gesture that has been held for `gesture_hold_time`."""

    duration: float
    """Seconds since it began."""
    ray: Ray | None = None
    """Present for `Gesture.POINTING`."""


type ActiveGestures = dict[Gesture, ActiveGesture]


class GestureRecognizer:
    """Recognizes the gestures of everyone in one camera's images."""

    def __init__(self, settings: GestureSettings | None = None) -> None:
        self.settings = settings or GestureSettings()
        self._states = PersonStates(_GestureState)

    def update(
        self, poses: Sequence[Pose], stamp: float, cell_from_camera: Floats | None = None
    ) -> dict[int, ActiveGestures]:
        """Return the active gestures by person id. Call it for every frame, also with no poses.

        `cell_from_camera` is the `(4, 4)` transform from the optical frame to a frame whose z
        axis is up. Without it, each person's average spine direction is taken as up.
        """
        return {
            pose.id: state.update_gestures(pose, stamp, cell_from_camera, self.settings)
            for pose, state in self._states.pair_states(poses, stamp)
        }


class _GestureState:
    def __init__(self) -> None:
        self._up_filter = LowPassFilter(_UP_TIME_CONSTANT)
        self._wave_detectors = [WaveDetector() for _ in ARMS]
        self._pointing_detectors = [PointingDetector() for _ in ARMS]
        self._timers = {gesture: HoldTimer() for gesture in Gesture}
        self._ray: Ray | None = None

    def update_gestures(
        self, pose: Pose, stamp: float, cell_from_camera: Floats | None, settings: GestureSettings
    ) -> ActiveGestures:
        if cell_from_camera is None:
            up = normalize_vector(self._up_filter.update_mean(compute_spine_direction(pose), stamp))
        else:
            up = cell_from_camera[2, :3]
        left, right = (measure_arm(pose, arm, up) for arm in ARMS)
        are_waving = [
            detector.update_arm(arm, stamp)
            for detector, arm in zip(self._wave_detectors, (left, right), strict=True)
        ]
        rays = [
            ray
            for detector, arm in zip(self._pointing_detectors, ARMS, strict=True)
            if (ray := detector.update_arm(pose, arm, up, stamp))
        ]
        is_pointing = len(rays) == 1  # Two extended arms indicate no single direction.
        if is_pointing:
            self._ray = rays[0]
        conditions = {
            Gesture.LEFT_HAND_RAISED: is_hand_raised(left),
            Gesture.RIGHT_HAND_RAISED: is_hand_raised(right),
            Gesture.BOTH_HANDS_RAISED: is_hand_raised(left) and is_hand_raised(right),
            Gesture.WAVING: any(are_waving),
            Gesture.ARMS_CROSSED: are_arms_crossed(left, right),
            Gesture.POINTING: is_pointing,
        }
        active = {}
        for gesture, is_true in conditions.items():
            duration = self._timers[gesture].update_condition(
                is_true,
                stamp,
                hold_time=settings.gesture_hold_time,
                release_time=settings.gesture_release_time,
            )
            if duration is not None:
                ray = self._ray if gesture is Gesture.POINTING else None
                active[gesture] = ActiveGesture(duration, ray)
        return active
