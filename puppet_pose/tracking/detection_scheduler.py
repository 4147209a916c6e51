"""Decides in which frames a track is worth a detection."""

from puppet_pose.config import Config
from puppet_pose.tracker_parameters import TrackerParameters

_VERIFICATION_PRIORITY = 0.15
"""The priority that each frame adds while a track needs verification. A request needs 1."""
_MAX_TOKENS = 3.0
"""The number of detections that may be saved for a sudden movement."""
_LONG_FRAME_INTERVAL, _LONG_INTERVAL_VARIANCE = 0.075, 0.012
"""Flow is unreliable across this many seconds, so a slow camera tolerates only this variance.

Its frames are also exempt from `detection_rate`.
"""


class DetectionScheduler:
    """A priority accumulator, and a token bucket that bounds the mean cost."""

    def __init__(self, parameters: TrackerParameters, *, is_manual: bool) -> None:
        """A manual start has had no detection yet, and has spent nothing on a search."""
        self._detection_variance = parameters.detection_variance
        self._priority = float(is_manual)
        self._tokens = _MAX_TOKENS if is_manual else 1.0
        self.request_count = 0

    def schedule_detection(
        self,
        *,
        elapsed_time: float,
        added_variance: float,
        needs_verification: bool,
        config: Config,
        rate_factor: float,
    ) -> bool:
        """Account for one frame, and return whether to request a detection in it.

        `added_variance` is the most that any joint has gained, in squared body scales.
        `rate_factor` multiplies `config.detection_rate` for this track.
        """
        is_long = elapsed_time > _LONG_FRAME_INTERVAL
        earned_tokens = (elapsed_time * config.detection_rate + is_long) * rate_factor
        self._tokens = min(self._tokens + earned_tokens, _MAX_TOKENS)
        max_variance = _LONG_INTERVAL_VARIANCE if is_long else self._detection_variance
        self._priority += added_variance / max_variance + elapsed_time / config.detection_interval
        self._priority += _VERIFICATION_PRIORITY * needs_verification
        if self._priority < 1 or self._tokens < 0.99:
            return False
        self._priority = 0.0
        self._tokens -= 1
        self.request_count += 1
        return True
