"""The left/right assignment. Temporal continuity alone would never correct a wrong assignment.

All constants are tuned. The belief has no unit, and the sides are swapped when it is negative.
"""

import math

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats
from puppet_pose.orientation.body_yaw import MAX_SIDE_VIEW_FRONTALITY
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.cues.measurements import MATCH_RADIUS, JointMeasurements
from puppet_pose.skeleton import Joint

MAX_BELIEF = 4.0
"""The upper limit, and the belief in manually given keypoints."""
INITIAL_BELIEF = 0.3
"""The belief in the first detection."""
_MIN_ROTATION_BELIEF = 0.05
_ROTATION_COST = 8.0
"""In a side view the puppet's arms can change sides, so the belief falls toward the minimum.

It falls by `_ROTATION_COST` per unit of change in frontality.
"""
_DETECTOR_VOTE_RATE = 9.0
_REFERENCE_PROBABILITY = 0.96
"""The belief per second from detections whose `sides` equals `_REFERENCE_PROBABILITY`."""
_MAX_PROBABILITY = 0.99
_BACK_VOTE_WEIGHT = 0.4
"""The weight of a head classified as BACK, relative to FRONT: masks and visors also hide faces."""
_MAX_VOTE_DURATION = 0.2
"""The longest time for which one detection counts, in seconds."""
_SUPPORT_FLOOR = 0.15
"""A support far below this gives no information about the sides."""


def compute_agreement(measurements: JointMeasurements, body: ComplexPoints) -> float:
    """Return 1 if `measurements` assign left and right as `body` does, to -1 for the opposite."""
    assignments = np.stack([body, body[get_topology(len(body)).mirrored_joints]])
    support = measurements.compute_support(assignments, MATCH_RADIUS)
    same, swapped = support[:, Joint.RIGHT_SHOULDER :].mean(axis=1)
    return float(np.clip((same - swapped) / (_SUPPORT_FLOOR + 0.6 * max(same, swapped)), -1, 1))


def compute_vote_weight(probability: float) -> float:
    """Return the weight of a detection whose sides are correct with `probability`.

    It is the signed square of the log-odds. A detector repeats an error for as long as the view
    does not change, so many uncertain detections must not add up to a certain one.
    """
    probability = min(max(probability, 1 - _MAX_PROBABILITY), _MAX_PROBABILITY)
    log_odds = math.log(probability / (1 - probability))
    relative_log_odds = log_odds / math.log(_REFERENCE_PROBABILITY / (1 - _REFERENCE_PROBABILITY))
    return relative_log_odds * abs(relative_log_odds)


class LeftRightEstimator:
    """Accumulates the belief that the puppet's right arm is the person's right arm."""

    def __init__(self, belief: float, frontality: float, *, head_vote_rate: float) -> None:
        self._frontality = frontality
        self._head_vote_rate = head_vote_rate
        self._belief = belief
        self.is_contradicted = False
        """Whether the last detection was clearly against the puppet's assignment."""

    def update_belief(
        self,
        *,
        detector_vote: float,
        head_probabilities: Floats,
        frontality: float,
        elapsed_time: float,
    ) -> bool:
        """Update from one detection, and return whether left and right must be swapped.

        `detector_vote` is `compute_agreement` times `compute_vote_weight`. A head seen from the
        front implies that the body is not seen from behind. `head_probabilities` are squared, so
        that a small probability of FRONT in a long side view does not accumulate.
        """
        if abs(frontality) < MAX_SIDE_VIEW_FRONTALITY and self._belief > _MIN_ROTATION_BELIEF:
            rotation = abs(frontality - self._frontality)
            self._belief = max(_MIN_ROTATION_BELIEF, self._belief - _ROTATION_COST * rotation)
        self._frontality = frontality
        front, back = head_probabilities[:2]
        head_vote = float(front**2 - _BACK_VOTE_WEIGHT * back**2)
        rate = _DETECTOR_VOTE_RATE * detector_vote + self._head_vote_rate * head_vote * frontality
        self._belief = min(self._belief + rate * min(elapsed_time, _MAX_VOTE_DURATION), MAX_BELIEF)
        is_swapped = self._belief < 0
        self.is_contradicted = rate < -1 and not is_swapped
        if is_swapped:
            self._belief = INITIAL_BELIEF - self._belief
        return is_swapped

    def swap_left_right(self) -> None:
        """Exchange the shoulders, so that the next update does not measure a rotation."""
        self._frontality = -self._frontality
