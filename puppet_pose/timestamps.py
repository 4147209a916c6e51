"""Timestamp repair: the one policy for the tracker, bags, videos and nodes."""

from dataclasses import dataclass

MAX_CLOCK_CORRECTION = 0.5
"""Seconds. A longer lasting step back is a restart of the source, such as a looping bag."""
DEFAULT_FRAME_INTERVAL = 1 / 30
MIN_FRAME_INTERVAL = 1e-3


@dataclass(frozen=True)
class NormalizedStamp:
    time: float
    """Seconds. It is greater than the previous frame's time, unless `is_restart` is true."""
    is_unique: bool = True
    """Whether the stamp identifies its frame: it is neither missing nor repeated."""
    is_restart: bool = False
    """Whether the source has jumped back in time. `time` then equals the stamp."""


class TimestampNormalizer:
    """Converts the stamps of one stream to increasing times.

    The time equals the stamp while the stamps increase, across any gap. A stamp that is missing,
    repeated or late is replaced by an estimate. One late stamp cannot be told from a jump back,
    so the next stamp decides: if it continues from the late one, the clock has stepped back.
    A step of up to `MAX_CLOCK_CORRECTION` is absorbed as an offset; a longer one is a restart.
    """

    def __init__(self) -> None:
        self._time: float | None = None
        self._receive_time: float | None = None
        self._stamp: float | None = None
        """The last accepted stamp."""
        self._previous_stamp = 0.0
        """The accepted stamp before that. It is still right if `_stamp` was far in the future."""
        self._late_stamp: float | None = None
        self._offset = 0.0
        self._frame_interval = DEFAULT_FRAME_INTERVAL

    def normalize_stamp(
        self, stamp: float | None, receive_time: float | None = None
    ) -> NormalizedStamp:
        """Return the time of the next frame. Both arguments are in seconds.

        `stamp` is None if the frame has none; pass a ROS stamp of zero as None. `receive_time`,
        on any clock, gives the estimate. Without it, the recent frame interval is used.
        """
        if self._time is None:
            result = NormalizedStamp(
                (receive_time or 0.0) if stamp is None else stamp, is_unique=stamp is not None
            )
            self._anchor_stamp(stamp, result.time)
        else:
            interval = self._frame_interval
            if receive_time is not None and self._receive_time is not None:
                interval = receive_time - self._receive_time
            result = self._compute_result(stamp, self._time, max(interval, MIN_FRAME_INTERVAL))
        self._time, self._receive_time = result.time, receive_time
        return result

    def _compute_result(
        self, stamp: float | None, last_time: float, estimated_interval: float
    ) -> NormalizedStamp:
        estimate = last_time + estimated_interval
        if stamp is None or stamp in (self._stamp, self._late_stamp):
            return NormalizedStamp(estimate, is_unique=False)
        if self._stamp is not None and stamp > self._stamp:
            interval = stamp - self._stamp
            # The estimate follows a lower frame rate, but not a single gap.
            self._frame_interval = min(interval, 1.25 * self._frame_interval)
            self._previous_stamp, self._stamp, self._late_stamp = self._stamp, stamp, None
            # After estimates that ran ahead of the stamps, time advances at half speed.
            return NormalizedStamp(max(stamp + self._offset, last_time + self._frame_interval / 2))
        if self._stamp is not None:
            if self._late_stamp is None or stamp < self._late_stamp:
                self._late_stamp = stamp
                return NormalizedStamp(estimate)
            if self._previous_stamp - stamp > MAX_CLOCK_CORRECTION:
                self._anchor_stamp(stamp, stamp)
                return NormalizedStamp(stamp, is_restart=True)
        self._anchor_stamp(stamp, estimate)
        return NormalizedStamp(estimate)

    def _anchor_stamp(self, stamp: float | None, time: float) -> None:
        if stamp is not None:
            self._stamp = self._previous_stamp = stamp
            self._late_stamp, self._offset = None, time - stamp
