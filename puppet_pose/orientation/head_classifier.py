"""The fitted classifier of head yaw.

One perceptron maps appearance features to logits. A second combines those with geometry features.
A weighted sum in the log domain then adds the detector's own yaw, if it has one.
"""

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.models.loader import Model
from puppet_pose.pose import HeadYaw

CLASSES = (HeadYaw.FRONT, HeadYaw.BACK, HeadYaw.LEFT, HeadYaw.RIGHT)
"""The order of every array of four probabilities."""
CLASS_ANGLES = np.array([0, np.pi, -np.pi / 2, np.pi / 2])


def angle_to_class_weights(angle: float) -> Floats:
    """Return the training target `(4,)` for a head with the yaw `angle`, in radians."""
    weights: Floats = np.maximum(np.cos(angle - CLASS_ANGLES), 0) ** 2
    return weights


def probabilities_to_angle(probabilities: Floats) -> float:
    """Return the yaw for `probabilities`: the inverse of `angle_to_class_weights`."""
    front, back, left, right = np.sqrt(probabilities)
    return float(np.arctan2(right - left, front - back))


_CLASSES_FROM_BINS = np.array([angle_to_class_weights(index * np.pi / 4) for index in range(8)])


def compute_logits(model: Model, name: str, features: Floats) -> Floats:
    """Return the output of the perceptron `name` in `model`, which has one hidden layer."""
    hidden = np.maximum(features @ model[f"{name}_hidden"] + model[f"{name}_hidden_bias"], 0)
    logits: Floats = hidden @ model[f"{name}_output"] + model[f"{name}_output_bias"]
    return logits


def compute_decision_logits(model: Model, appearance_logits: Floats, geometry: Floats) -> Floats:
    """Return the `(..., 4)` logits from the image and the `geometry` features."""
    return compute_logits(model, "decision", np.concatenate([appearance_logits, geometry], axis=-1))


def compute_detector_logits(yaw_probabilities: Floats) -> Floats:
    """Return the `(..., 4)` logits for `Detection.yaw_probabilities`."""
    logits: Floats = np.log(yaw_probabilities @ _CLASSES_FROM_BINS + 1e-3)
    return logits


def classify_head(
    model: Model, appearance_logits: Floats, geometry: Floats, yaw_probabilities: Floats | None
) -> Floats:
    """Return the probabilities of `CLASSES` for one head."""
    logits = compute_decision_logits(model, appearance_logits, geometry)
    if yaw_probabilities is not None:
        image_weight, detector_weight = model["fusion_weights"]
        logits = image_weight * logits + detector_weight * compute_detector_logits(
            yaw_probabilities
        )
    exponentials = np.exp(logits - logits.max())
    probabilities: Floats = exponentials / exponentials.sum()
    return probabilities
