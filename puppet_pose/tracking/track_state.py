"""Everything that a track estimates about one body."""

import copy
from dataclasses import dataclass
from typing import Self

from puppet_pose.image.frame import Frame
from puppet_pose.lifting.lifter import Lifter
from puppet_pose.motion.track_flow import TrackFlowEstimator
from puppet_pose.orientation.estimator import OrientationEstimator
from puppet_pose.refinement.coupled_layers import CoupledLayers
from puppet_pose.tracker_parameters import TrackerParameters
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.initial_state import InitialState
from puppet_pose.tracking.smoothing import KeypointSmoother
from puppet_pose.tracking.visibility import JointEvidence


@dataclass(eq=False)
class TrackState:
    """Every field is a component with its own `swap_left_right`, so none can be forgotten."""

    coupled_layers: CoupledLayers
    orientation: OrientationEstimator
    flow_estimator: TrackFlowEstimator
    evidence: JointEvidence
    smoother: KeypointSmoother
    lifter: Lifter

    @classmethod
    def from_initial_state(
        cls, initial: InitialState, frame: Frame, parameters: TrackerParameters
    ) -> Self:
        """Return a state with no history. This is also how a track is reset."""
        body, scale = initial.body, initial.scale
        orientation = OrientationEstimator(body, scale, parameters, is_manual=initial.is_manual)
        return cls(
            CoupledLayers(frame, body, initial.variance, scale, orientation.z_order, parameters),
            orientation,
            TrackFlowEstimator(frame, body, scale),
            JointEvidence(len(body), is_manual=initial.is_manual),
            KeypointSmoother(body),
            Lifter(),
        )

    @property
    def body(self) -> ScaledBody:
        """The best body, before smoothing."""
        return ScaledBody(self.coupled_layers.best_body, self.coupled_layers.scale)

    def swap_left_right(self) -> None:
        """Relabel the right limbs as left, and the left limbs as right."""
        for component in vars(self).values():
            component.swap_left_right()

    def copy(self) -> Self:
        return copy.deepcopy(self)
