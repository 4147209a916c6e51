"""A Kalman filter for each joint, which weights the propagated position against a detection.

A detector makes the same error on similar images, so repeated detections do not average it out.
Each joint's filter therefore has a second state: the detector's slowly changing bias. Lengths are
in body scales, arrays are `(keypoints,)`, and all constants are tuned.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Indices
from puppet_pose.refinement.cues.measurements import JointMeasurements
from puppet_pose.skeleton import HIPS, Joint

_MAX_VARIANCE = 0.6**2
"""The variance of a joint that can be anywhere within the length of its limb."""
_BIAS_SIGMA = 0.045
_PELVIS_BIAS_SIGMA = 0.15
"""The bias's standard deviation. The hips and the belly have no visible landmark."""
_BIAS_TIME_CONSTANT = 3.0
"""In seconds."""
_MIN_MEASUREMENT_SIGMA = 0.03
_MAX_MEASUREMENT_SIGMA = 0.16
"""The measurement noise of a peak with confidence 1 and with confidence 0."""
_DEGREES_OF_FREEDOM = 6.0
"""Of the innovation's Student's t-distribution: both flow and detections have outliers."""
_CLUTTER_DENSITY = 2e-4
"""The likelihood that a joint is at none of the peaks, per square body scale."""
_ASSOCIATION_EXPONENT = 5.5
"""A peak's prior is its confidence to this power, because secondary peaks are seldom correct."""
_CONFLICT_VARIANCE = 0.003
"""The variance that a joint gains when it is not associated with a confident best peak."""


@cache
def _get_prior_bias_variance(keypoint_count: int) -> Floats:
    is_pelvis = np.isin(np.arange(keypoint_count), [Joint.BELLY, *HIPS])
    variance: Floats = np.where(is_pelvis, _PELVIS_BIAS_SIGMA, _BIAS_SIGMA) ** 2
    return variance


@dataclass(frozen=True, eq=False)
class JointFilterState:
    """The covariance of each joint's position and bias, and the bias. It holds no positions."""

    variance: Floats
    bias: ComplexPoints
    bias_variance: Floats
    covariance: Floats

    @classmethod
    def from_variance(cls, variance: Floats) -> "JointFilterState":
        """Return the state before any detection."""
        zeros = np.zeros(len(variance))
        return cls(variance, zeros.astype(complex), _get_prior_bias_variance(len(variance)), zeros)

    def predict_state(self, process_noise: Floats, elapsed_time: float = 0.0) -> "JointFilterState":
        """Return the state after `elapsed_time` seconds, with `process_noise` added."""
        decay = math.exp(-elapsed_time / _BIAS_TIME_CONSTANT)
        prior_bias_variance = _get_prior_bias_variance(len(process_noise))
        return JointFilterState(
            np.minimum(self.variance + process_noise, _MAX_VARIANCE),
            self.bias * decay,
            self.bias_variance * decay**2 + prior_bias_variance * (1 - decay**2),
            self.covariance * decay,
        )

    def update_state(
        self, body: ComplexPoints, measurements: JointMeasurements
    ) -> tuple[ComplexPoints, "JointFilterState"]:
        """Return the correction of each joint in pixels, and the state after the update.

        This is probabilistic data association: each peak's update is weighted by the probability
        that the peak belongs to the joint.
        """
        confidence, scale = measurements.confidence, measurements.scale
        innovations = (measurements.positions - body[:, None]) / scale - self.bias[:, None]
        # The covariance of each state with the measurement, which is their sum plus noise.
        joint_covariance = self.variance + self.covariance
        bias_covariance = self.bias_variance + self.covariance
        sigma_range = _MIN_MEASUREMENT_SIGMA - _MAX_MEASUREMENT_SIGMA
        noise = (_MAX_MEASUREMENT_SIGMA + sigma_range * confidence) ** 2
        innovation_variance = (joint_covariance + bias_covariance)[:, None] + noise
        normalized_squares = np.abs(innovations) ** 2 / (_DEGREES_OF_FREEDOM * innovation_variance)
        likelihood = (1 + normalized_squares) ** (-_DEGREES_OF_FREEDOM / 2 - 1) / (
            2 * np.pi * innovation_variance
        )
        association = confidence**_ASSOCIATION_EXPONENT * likelihood
        association /= association.sum(axis=1, keepdims=True) + _CLUTTER_DENSITY
        weights = association / innovation_variance
        weighted_innovation, precision = (weights * innovations).sum(axis=1), weights.sum(axis=1)
        conflict = confidence[:, 0] ** 2 * (1 - association[:, 0])
        state = JointFilterState(
            self.variance - joint_covariance**2 * precision + _CONFLICT_VARIANCE * conflict,
            self.bias + bias_covariance * weighted_innovation,
            self.bias_variance - bias_covariance**2 * precision,
            self.covariance - joint_covariance * bias_covariance * precision,
        )
        return joint_covariance * weighted_innovation * scale, state

    def reset_joints(self, joints: Indices, variance: float) -> "JointFilterState":
        """Return the state after `joints` were positioned without the detector."""
        initial = JointFilterState.from_variance(np.full(len(self.variance), variance))
        is_reset = np.isin(np.arange(len(self.variance)), joints)
        pairs = zip(vars(initial).values(), vars(self).values(), strict=True)
        return JointFilterState(*(np.where(is_reset, new, old) for new, old in pairs))

    def permute_joints(self, joints: Indices) -> "JointFilterState":
        """Return the state with its rows in the order `joints`."""
        return replace(self, **{name: values[joints] for name, values in vars(self).items()})
