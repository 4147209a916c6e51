"""The probability that each joint is within 0.2 body scales of its true position."""

import math

import numpy as np

from puppet_pose.arrays import Flags, Floats, mean_last_axis, sigmoid
from puppet_pose.models.loader import load_model
from puppet_pose.skeleton import ARM_JOINTS
from puppet_pose.tracking.track_state import TrackState

_MAX_OCCLUDED_CONFIDENCE = 0.3


def compute_confidence_features(state: TrackState) -> Floats:
    """Return the `(keypoints, n)` inputs of the logistic regression that gives the confidence.

    Every joint is less reliable if the arms as a whole have little support, or in a side view.
    """
    support = state.evidence.support
    features = np.ones((len(support), 6))
    features[:, 1] = arm_support = float(mean_last_axis(support[ARM_JOINTS]))
    features[:, 2] = abs(math.cos(state.orientation.body_yaw.angle))
    features[:, 3] = support
    features[:, 4] = np.log(state.coupled_layers.joint_filter.variance) / 2
    # This term separates a very clear view, in which errors are rare, from a merely good one.
    features[:, 5] = -math.log(1.01 - min(arm_support, 1))
    return features


def compute_confidence(state: TrackState, is_occluded: Flags, parameter_name: str) -> Floats:
    """Return each joint's confidence, by the curve fitted for `TrackerParameters.name`."""
    coefficients = load_model("cue_weights")[f"{parameter_name}_confidence"]
    confidence = sigmoid(compute_confidence_features(state) @ coefficients)
    return np.where(is_occluded, np.minimum(confidence, _MAX_OCCLUDED_CONFIDENCE), confidence)
