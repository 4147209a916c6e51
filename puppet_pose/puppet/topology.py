"""The skeleton's table as index arrays, so that one array operation processes all parts."""

from collections.abc import Callable
from functools import cache

import numpy as np

from puppet_pose.arrays import ComplexPoints, Indices
from puppet_pose.skeleton import MIRRORED, PARTS, Joint, get_bones, get_parts

PART_KINDS = tuple(dict.fromkeys(part.kind for part in PARTS))
HEAD, TORSO = 0, 1
"""The indices of these two parts."""


class SkeletonTopology:
    """Index arrays for the parts of a body with `keypoint_count` keypoints."""

    def __init__(self, keypoint_count: int) -> None:
        parts = get_parts(keypoint_count)
        self.keypoint_count = keypoint_count
        self.part_count = len(parts)
        self.inner_joints = np.array([part.inner for part in parts])
        self.outer_joints = np.array([part.outer for part in parts])
        self.part_kinds = np.array([PART_KINDS.index(part.kind) for part in parts])
        self.z_order = np.array([part.z_order for part in parts])
        side_signs = {"right": -1, "middle": 0, "left": 1}
        self.part_sides = np.array([side_signs[part.side] for part in parts])
        """-1 for a right part, 1 for a left part, and 0 for the head and the torso."""
        self.mirrored_joints = MIRRORED[:keypoint_count]
        parts_by_outer_joint = np.zeros(keypoint_count, int)
        parts_by_outer_joint[self.outer_joints] = np.arange(self.part_count)
        self.mirrored_parts: Indices = parts_by_outer_joint[self.mirrored_joints[self.outer_joints]]

        self.lower_parts = np.flatnonzero(
            np.isin(self.inner_joints, self.outer_joints) & (self.part_sides != 0)
        )
        self.upper_parts: Indices = parts_by_outer_joint[self.inner_joints[self.lower_parts]]
        """With `lower_parts`, the two parts of each limb, the arms first."""
        self.proximal_joints = self.inner_joints[self.upper_parts]
        self.middle_joints = self.outer_joints[self.upper_parts]
        self.distal_joints = self.outer_joints[self.lower_parts]
        """Each limb's three keypoints. For an arm, they are the shoulder, elbow and wrist."""

        self.parent_joints = np.full(keypoint_count, Joint.NECK)
        for inner, outer, _ in get_bones(keypoint_count):
            self.parent_joints[outer] = inner
        self.parent_joints[Joint.NECK] = Joint.NECK
        """Each keypoint's parent in the kinematic tree, whose root is the neck."""

        self.part_joint_incidence = np.zeros((self.part_count, keypoint_count))
        """`(parts, keypoints)`, 1 where a keypoint belongs to a part."""
        self.part_joint_incidence[np.arange(self.part_count), self.inner_joints] = 1
        self.part_joint_incidence[np.arange(self.part_count), self.outer_joints] = 1
        self.part_joint_incidence[TORSO, self.proximal_joints] = 1
        self.joint_weights = self.part_joint_incidence / self.part_joint_incidence.sum(axis=0)
        """The same, normalized to a sum of 1 for each keypoint."""

    def __reduce__(self) -> tuple[Callable[[int], "SkeletonTopology"], tuple[int]]:
        """Copy as the shared instance, whose identity is the key of several caches."""
        return get_topology, (self.keypoint_count,)

    def get_bone_vectors(self, bodies: ComplexPoints) -> ComplexPoints:
        """Return each part's vector from inner to outer end, `(..., parts)`."""
        return bodies.take(self.outer_joints, axis=-1) - bodies.take(self.inner_joints, axis=-1)


@cache
def get_topology(keypoint_count: int) -> SkeletonTopology:
    """Return the shared topology of a body with `keypoint_count` keypoints."""
    return SkeletonTopology(keypoint_count)


def get_shoulder_vector(bodies: ComplexPoints) -> ComplexPoints:
    """Return the vector from the right shoulder to the left, `(...)`."""
    return bodies[..., Joint.LEFT_SHOULDER] - bodies[..., Joint.RIGHT_SHOULDER]


def get_spine_vector(bodies: ComplexPoints) -> ComplexPoints:
    """Return the vector from the neck to the belly, `(...)`."""
    return bodies[..., Joint.BELLY] - bodies[..., Joint.NECK]
