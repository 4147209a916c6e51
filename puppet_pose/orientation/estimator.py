"""One person's orientation: the head's yaw, the body's yaw and the left/right assignment."""

import math

import numpy as np

from puppet_pose.arrays import ComplexPoints, Indices
from puppet_pose.detectors.protocol import Detection
from puppet_pose.image.frame import Frame
from puppet_pose.orientation.body_yaw import BodyYawEstimator, compute_frontality
from puppet_pose.orientation.head_yaw import HeadYawEstimator
from puppet_pose.orientation.left_right import (
    INITIAL_BELIEF,
    MAX_BELIEF,
    LeftRightEstimator,
    compute_vote_weight,
)
from puppet_pose.puppet.occlusion import compute_z_order
from puppet_pose.puppet.topology import get_topology
from puppet_pose.tracker_parameters import TrackerParameters


class OrientationEstimator:
    """Updates the head's yaw, the body's yaw and the left/right belief at each detection."""

    def __init__(
        self, body: ComplexPoints, scale: float, parameters: TrackerParameters, *, is_manual: bool
    ) -> None:
        self.head_yaw = HeadYawEstimator()
        self.body_yaw = BodyYawEstimator()
        self.left_right = LeftRightEstimator(
            MAX_BELIEF if is_manual else INITIAL_BELIEF,
            compute_frontality(body, scale),
            head_vote_rate=parameters.head_vote_rate,
        )
        self._topology = get_topology(len(body))
        self.body_yaw.update_yaw(body, scale, np.zeros(4), math.inf)
        self._update_z_order()

    def update_orientation(
        self,
        frame: Frame,
        body: ComplexPoints,
        scale: float,
        detection: Detection | None,
        *,
        agreement: float,
        is_head_masked: bool,
        stamp: float,
        elapsed_time: float,
    ) -> bool:
        """Update from a detection, and return whether the caller must swap left and right.

        `agreement` is the result of `compute_agreement` for `detection`. `elapsed_time` is the
        time since the previous call, in seconds.
        """
        self.head_yaw.update_yaw(frame, body, scale, detection, stamp)
        self.body_yaw.update_yaw(body, scale, self.head_yaw.probabilities, elapsed_time)
        self._update_z_order()
        # A masked face would be classified as the back of the head.
        if is_head_masked:
            return False
        return self.left_right.update_belief(
            detector_vote=agreement * compute_vote_weight(detection.sides) if detection else 0.0,
            head_probabilities=self.head_yaw.unfiltered_probabilities,
            frontality=compute_frontality(body, scale),
            elapsed_time=elapsed_time,
        )

    def swap_left_right(self) -> None:
        """Exchange the left and right limbs. The head's yaw does not depend on them."""
        self.body_yaw.swap_left_right()
        self.left_right.swap_left_right()
        self._update_z_order()

    def _update_z_order(self) -> None:
        self.z_order: Indices = compute_z_order(
            self._topology, far_side=self.body_yaw.far_side, is_back_view=self.body_yaw.is_back_view
        )
        """The parts' occlusion order at the body's current yaw."""
