"""A tracked person in the cell's frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from puppet_pose.arrays import Floats, Points, normalize_vectors, to_complex
from puppet_pose.errors import InputError
from puppet_pose.interaction.attention import compute_heading
from puppet_pose.lifting.anthropometry import ARM_REACH, LEFT_PALM, RIGHT_PALM
from puppet_pose.pose import Pose, State
from puppet_pose.skeleton import KEYPOINT_COUNT, Joint, get_parts
from puppet_pose.workcell.capsules import Capsules, transform_points

_PART_RADII = {
    "head": 0.17,
    "torso": 0.2,
    "upper_arm": 0.07,
    "lower_arm": 0.06,
    "upper_leg": 0.11,
    "lower_leg": 0.15,
}
"""Meters, with clothing. The head's includes the skull, and the lower leg's the foot."""
_HAND_RADIUS = 0.11
_LEG_LENGTH, _LEGS_RADIUS = 0.9, 0.4
_ARMS = (
    ("right", Joint.RIGHT_SHOULDER, Joint.RIGHT_WRIST, RIGHT_PALM),
    ("left", Joint.LEFT_SHOULDER, Joint.LEFT_WRIST, LEFT_PALM),
)
_TORSO_HALF_WIDTH = 0.35
"""In body scales."""
_MIN_WRIST_RELIEF = 0.12
_TORSO_FRACTIONS = np.array([[0.1], [0.5], [0.9]])


@dataclass(frozen=True, kw_only=True, eq=False)
class Person:
    """One person. The arrays have the rows of `Body3D`: the keypoints, then the two palms."""

    id: int
    pose: Pose
    """As one camera reported it, with that camera's track id."""
    positions: Points
    velocities: Points
    uncertainty: Floats
    heading: float
    """The direction of the head, in radians about z from the x axis; NaN when unknown."""
    cameras: tuple[str, ...] = ()
    """The cameras that track this person."""

    @classmethod
    def from_pose(cls, pose: Pose, cell_from_camera: Floats) -> Self:
        """Return the person that a camera with that `(4, 4)` transform sees."""
        if (body := pose.body3d) is None:
            raise InputError("The poses have no 3D joints, because the tracker has no calibration.")
        return cls(
            id=pose.id,
            pose=pose,
            positions=transform_points(body.positions, cell_from_camera),
            velocities=body.velocities @ cell_from_camera[:3, :3].T,
            uncertainty=body.uncertainty,
            heading=compute_heading(pose, cell_from_camera),
        )

    @property
    def is_measured(self) -> bool:
        """Whether the image confirms the pose, as opposed to a prediction."""
        return self.pose.state == State.MEASURED

    @property
    def position(self) -> Points:
        """`(3,)`, the center of the torso."""
        center: Points = (self.positions[Joint.BELLY] + self.positions[Joint.NECK]) / 2
        return center

    @cached_property
    def capsules(self) -> Capsules:
        """The body parts, without any uncertainty."""
        names, joints, radii = zip(*self._get_parts(), strict=True)
        return Capsules(names, self.positions[np.array(joints)], np.array(radii))

    def is_finite(self) -> bool:
        """Return whether every coordinate is a finite number."""
        arrays = (self.positions, self.velocities, self.uncertainty, self.pose.keypoints)
        return all(np.isfinite(array).all() for array in arrays)

    def get_velocity(self, point: Points) -> Points:
        """Return the velocity of the joint that is nearest to `point`."""
        velocity: Points = self.velocities[np.linalg.norm(self.positions - point, axis=1).argmin()]
        return velocity

    def get_shoulders_of_hidden_arms(self) -> list[Points]:
        """Return the shoulder of each arm whose wrist is not certainly visible.

        A tracker may put a hidden wrist on the torso, so one there counts only if it is nearer.
        """
        pose, shoulders = self.pose, []
        belly, neck = to_complex(pose.keypoints[[Joint.BELLY, Joint.NECK]])
        for _, shoulder, wrist, _ in _ARMS:
            body, is_visible = pose.body3d, False
            if body and self._is_wrist_measured(wrist):
                offset = (to_complex(pose.keypoints[wrist]) - belly) / normalize_vectors(
                    neck - belly
                )
                torso_depth = body.positions[[Joint.BELLY, Joint.NECK], 2].min()
                is_visible = (
                    abs(offset.imag) > _TORSO_HALF_WIDTH * pose.scale
                    or body.positions[wrist, 2] < torso_depth - _MIN_WRIST_RELIEF
                )
            if not is_visible:
                shoulders.append(self.positions[shoulder])
        return shoulders

    def compute_visible_forearms(self) -> Capsules:
        """Return the capsules of each forearm and hand whose wrist the depth image shows."""
        rows = []
        for side, _, wrist, palm in _ARMS:
            if self._is_wrist_measured(wrist):
                elbow, hand, center = self.positions[[wrist - 1, wrist, palm]]
                rows.append((f"{side}_lower_arm", elbow, hand, _PART_RADII["lower_arm"]))
                rows.append((f"{side}_hand", hand, 2 * center - hand, _HAND_RADIUS))
        return Capsules.from_rows(rows)

    def compute_bounding_capsules(self) -> Capsules:
        """Return capsules that contain the whole body, widened by its uncertainty."""
        positions, uncertainty = self.positions, self.uncertainty
        rows = [
            (
                name,
                positions[start],
                positions[end],
                radius + float(uncertainty[[start, end]].max()),
            )
            for name, (start, end), radius in self._get_parts()
        ]
        # An occluded hand may in time be anywhere around its shoulder.
        for side, shoulder, wrist, palm in _ARMS:
            if self.pose.occluded[wrist]:
                reach = min(uncertainty[palm], ARM_REACH + uncertainty[shoulder])
                rows.append((f"{side}_reach", positions[shoulder], positions[shoulder], reach))
        if len(self.pose.keypoints) == KEYPOINT_COUNT["upper"]:
            belly, radius = positions[Joint.BELLY], _LEGS_RADIUS + uncertainty[Joint.BELLY]
            rows.append(("legs", belly, belly - np.array([0, 0, _LEG_LENGTH]), radius))
        return Capsules.from_rows(rows)

    def _is_wrist_measured(self, wrist: Joint) -> bool:
        body = self.pose.body3d
        return bool(body and body.from_depth[wrist] and not self.pose.occluded[wrist])

    def _get_parts(self) -> list[tuple[str, tuple[int, int], float]]:
        parts = [
            (part.name, (int(part.inner), int(part.outer)), _PART_RADII[part.kind])
            for part in get_parts(len(self.pose.keypoints))
        ]
        hands = [
            (f"{side}_hand", (int(wrist), palm), _HAND_RADIUS) for side, _, wrist, palm in _ARMS
        ]
        return parts + hands


def compute_body_capsules(pose: Pose, cell_from_camera: Floats) -> Capsules:
    """Return named capsules in the cell's frame that contain the body, with its uncertainty."""
    return Person.from_pose(pose, cell_from_camera).compute_bounding_capsules()


def get_torso_pixels(pose: Pose) -> Points:
    """Return three pixels between the belly and the neck."""
    belly, neck = pose.keypoints[[Joint.BELLY, Joint.NECK]]
    pixels: Points = belly + _TORSO_FRACTIONS * (neck - belly)
    return pixels
