"""A person's recent motion, and how well another track continues it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from puppet_pose.skeleton import ARM_JOINTS
from puppet_pose.tracking.geometry import ScaledBody

_HISTORY_DURATION = 0.8
"""Seconds of samples to which the velocity is fitted."""
_OUTLIER_PROBABILITY = 0.02


class _Residual(NamedTuple):
    """The standard deviations of one difference between two trajectories."""

    dimension_count: int
    same_person_sigma: float
    sigma_per_second: float
    different_people_sigma: float

    def compute_log_likelihood_ratio(self, residual: float, elapsed_time: float) -> float:
        sigma = math.hypot(self.same_person_sigma, self.sigma_per_second * elapsed_time)
        ratio = max(self.different_people_sigma / sigma, 1.0)
        squared = (residual / self.different_people_sigma) ** 2
        return self.dimension_count * math.log(ratio) - squared * (ratio**2 - 1) / 2


_POSITION = _Residual(2, 0.25, 0.7, 2.5)
_VELOCITY = _Residual(2, 0.6, 0.8, 2.5)
_POSE = _Residual(1, 0.2, 0.4, 0.4)
"""In body scales, and body scales per second."""
_LOG_SIZE = _Residual(1, 0.15, 0.2, 0.4)
_RANGE = _Residual(1, 0.2, 1.0, 2.0)
"""In meters."""


class _Sample(NamedTuple):
    time: float
    body: ScaledBody
    range: float


class Trajectory:
    """The last poses in which a track was matched."""

    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque()

    @property
    def end_time(self) -> float:
        return self._samples[-1].time if self._samples else -math.inf

    def add_sample(self, time: float, body: ScaledBody, camera_range: float) -> None:
        """`camera_range` is the chest's distance in meters, or NaN without depth."""
        self._samples.append(_Sample(time, body, camera_range))
        while time - self._samples[0].time > _HISTORY_DURATION:
            self._samples.popleft()

    def rescale_positions(self, factor: float) -> None:
        """Convert the samples to an image whose sides are `factor` times as long."""
        self._samples = deque(
            _Sample(time, ScaledBody(body.keypoints * factor, body.scale * factor), camera_range)
            for time, body, camera_range in self._samples
        )

    def predict_body(self, time: float) -> ScaledBody | None:
        """Return the last body, moved at constant velocity to `time`; None without samples."""
        if not self._samples:
            return None
        keypoints, scale = self._samples[-1].body
        velocity, _ = self._fit_velocity(_HISTORY_DURATION)
        return ScaledBody(keypoints + velocity * (time - self.end_time), scale)

    def compute_score(self, earlier: "Trajectory") -> float:
        """Return the log-likelihood ratio that this trajectory continues `earlier`.

        It falls to 0 as the time between them grows.
        """
        if not (self._samples and earlier._samples):
            return 0.0
        old, new = earlier._samples[-1], self._samples[-1]
        elapsed_time, scale = new.time - old.time, old.body.scale
        old_velocity, old_duration = earlier._fit_velocity(_HISTORY_DURATION)
        velocity, duration = self._fit_velocity(_HISTORY_DURATION / 2)
        predicted = earlier.predict_body(new.time) or old.body
        arms = [
            (body.keypoints[ARM_JOINTS] - body.neck) / body.scale for body in (old.body, new.body)
        ]
        residuals = [
            (_POSITION, abs(new.body.neck - predicted.neck) / scale),
            (_POSE, float(np.abs(arms[0] - arms[1]).mean())),
            (_LOG_SIZE, math.log(new.body.scale / scale)),
            (_RANGE, new.range - old.range),
            (_VELOCITY, abs(velocity - old_velocity) / scale),
        ]
        if min(duration, old_duration) < _HISTORY_DURATION / 5:
            del residuals[-1]
        score = sum(
            model.compute_log_likelihood_ratio(residual, elapsed_time)
            for model, residual in residuals
            if math.isfinite(residual)
        )
        return math.log(_OUTLIER_PROBABILITY + (1 - _OUTLIER_PROBABILITY) * math.exp(score))

    def _fit_velocity(self, max_duration: float) -> tuple[complex, float]:
        """Return the neck's latest velocity in pixels per second, and the duration of the fit."""
        samples = [one for one in self._samples if self.end_time - one.time <= max_duration]
        times, necks = np.array([[one.time, one.body.neck] for one in samples]).T
        offsets = times.real - times.real.mean()
        return complex(offsets @ necks / (offsets @ offsets + 1e-3)), float(np.ptp(offsets))
