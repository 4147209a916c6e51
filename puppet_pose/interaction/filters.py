"""The temporal filters that gestures, attention and handover share."""

import math
from collections.abc import Callable, Iterator, Sequence

from puppet_pose.arrays import Floats
from puppet_pose.pose import Pose

MAX_FRAME_INTERVAL = 0.6
"""Seconds between two frames beyond which nothing is assumed about the time between them."""


class PersonStates[State]:
    """One state for each person in the latest frame."""

    def __init__(self, create_state: Callable[[], State]) -> None:
        self._create_state = create_state
        self._states: dict[int, State] = {}
        self._stamp = -math.inf

    def pair_states(self, poses: Sequence[Pose], stamp: float) -> Iterator[tuple[Pose, State]]:
        """Return each pose with its state, and discard the states of people who are absent.

        All states restart if `stamp` steps back or advances by more than `MAX_FRAME_INTERVAL`.
        """
        previous = self._states if 0 <= stamp - self._stamp <= MAX_FRAME_INTERVAL else {}
        self._stamp = stamp
        self._states = {
            pose.id: previous[pose.id] if pose.id in previous else self._create_state()
            for pose in poses
        }
        return ((pose, self._states[pose.id]) for pose in poses)


class HoldTimer:
    """Debounces a condition."""

    def __init__(self) -> None:
        self._start_stamp = self._last_true_stamp = -math.inf
        self._true_time = 0.0
        self._was_true = False

    def update_condition(
        self, is_true: bool, stamp: float, *, hold_time: float, release_time: float
    ) -> float | None:
        """Return the seconds since the condition began, or None while it is not active.

        The condition becomes active once it has been true for `hold_time` in total. An
        interruption of more than `release_time` ends it.
        """
        interval = stamp - self._last_true_stamp
        was_true, self._was_true = self._was_true, is_true
        if is_true and was_true:
            self._true_time += interval
        elif interval > release_time:
            if not is_true:
                return None
            self._start_stamp, self._true_time = stamp, 0.0
        if is_true:
            self._last_true_stamp = stamp
        return stamp - self._start_stamp if self._true_time >= hold_time - 1e-6 else None


class LowPassFilter:
    """An exponential moving average of a vector, which starts at the first sample."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant = time_constant
        self._mean: Floats | None = None
        self._stamp = -math.inf

    def update_mean(self, sample: Floats, stamp: float) -> Floats:
        """Return the average including `sample`."""
        gain = -math.expm1((self._stamp - stamp) / self._time_constant)
        self._mean = sample if self._mean is None else self._mean + gain * (sample - self._mean)
        self._stamp = stamp
        return self._mean
