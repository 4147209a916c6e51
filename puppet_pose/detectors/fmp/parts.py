"""The detector's part trees: a node on each joint, and one at the midpoint of each bone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from puppet_pose.arrays import Points
from puppet_pose.skeleton import BELLY_FRACTION, HIPS, KEYPOINT_NAMES, MIRRORED, SHOULDERS, Joint


@dataclass(frozen=True)
class PartNode:
    """One part of the tree."""

    name: str
    parent: str | None
    joints: tuple[int, int]
    """The node lies midway between these keypoints. They are equal for a node on a joint."""
    type_count: int
    """The number of templates, each for a different arrangement of the adjacent parts."""


def get_mirrored_name(name: str) -> str:
    """Return the name of the corresponding node on the other side of the body."""
    side, _, kind = name.partition("_")
    return {"right": f"left_{kind}", "left": f"right_{kind}"}.get(side, name)


def _add_left_side(*right_nodes: PartNode) -> tuple[PartNode, ...]:
    left_nodes = (
        PartNode(
            get_mirrored_name(node.name),
            node.parent and get_mirrored_name(node.parent),
            (int(MIRRORED[node.joints[0]]), int(MIRRORED[node.joints[1]])),
            node.type_count,
        )
        for node in right_nodes
    )
    return (*right_nodes, *left_nodes)


def _create_joint_node(joint: Joint, parent: str | None, type_count: int) -> PartNode:
    return PartNode(KEYPOINT_NAMES[joint], parent, (joint, joint), type_count)


_TRUNK_NODES = (
    _create_joint_node(Joint.NECK, None, 6),
    _create_joint_node(Joint.FACE, "neck", 6),
    *_add_left_side(
        _create_joint_node(Joint.RIGHT_SHOULDER, "neck", 8),
        PartNode("right_flank", "right_shoulder", (Joint.RIGHT_SHOULDER, Joint.RIGHT_HIP), 4),
        _create_joint_node(Joint.RIGHT_HIP, "right_flank", 4),
    ),
)
_ARM_NODES = _add_left_side(
    PartNode("right_upper_arm", "right_shoulder", (Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW), 12),
    _create_joint_node(Joint.RIGHT_ELBOW, "right_upper_arm", 20),
    PartNode("right_lower_arm", "right_elbow", (Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST), 16),
    _create_joint_node(Joint.RIGHT_WRIST, "right_lower_arm", 16),
)
_LEG_NODES = _add_left_side(
    PartNode("right_upper_leg", "right_hip", (Joint.RIGHT_HIP, Joint.RIGHT_KNEE), 8),
    _create_joint_node(Joint.RIGHT_KNEE, "right_upper_leg", 8),
    PartNode("right_lower_leg", "right_knee", (Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE), 8),
    _create_joint_node(Joint.RIGHT_ANKLE, "right_lower_leg", 8),
)

BODY_TREES = {
    "upper": (*_TRUNK_NODES, *_ARM_NODES),
    "full": (*_TRUNK_NODES, *_ARM_NODES, *_LEG_NODES),
}
"""Parents precede their children. The upper body's nodes are the first of the full body's."""
TRUNK_TREE = tuple(replace(node, type_count=4) for node in _TRUNK_NODES)
"""The small tree that is run on whole search images."""

_DEFAULT_LIMBS = (
    (Joint.RIGHT_ELBOW, Joint.RIGHT_SHOULDER, 0.55),
    (Joint.RIGHT_WRIST, Joint.RIGHT_ELBOW, 0.45),
    (Joint.RIGHT_KNEE, Joint.RIGHT_HIP, 0.7),
    (Joint.RIGHT_ANKLE, Joint.RIGHT_KNEE, 0.7),
)
"""A joint, its proximal joint, and the bone length as a fraction of the neck-to-hip distance."""


def get_parent_indices(nodes: Sequence[PartNode]) -> tuple[int, ...]:
    """Return the index of each node's parent, or -1 for the root."""
    names = [node.name for node in nodes]
    return tuple(names.index(node.parent) if node.parent else -1 for node in nodes)


def get_joint_part_indices(nodes: Sequence[PartNode]) -> dict[int, int]:
    """Return the index of the node on each keypoint that has one."""
    joint_pairs = (node.joints for node in nodes)
    return {
        int(first): index for index, (first, second) in enumerate(joint_pairs) if first == second
    }


def compute_part_positions(nodes: Sequence[PartNode], keypoints: Points) -> Points:
    """Return the `(..., nodes, 2)` positions of `nodes` on `(..., 15, 2)` `keypoints`."""
    positions: Points = keypoints[..., [node.joints for node in nodes], :].mean(axis=-2)
    return positions


def compute_keypoints(nodes: Sequence[PartNode], positions: Points) -> Points:
    """Return 15 keypoints from node `positions`. Limbs without nodes are parallel to the spine."""
    part_indices = get_joint_part_indices(nodes)
    keypoints = np.full((len(Joint), 2), np.nan)
    keypoints[list(part_indices)] = positions[list(part_indices.values())]
    keypoints[Joint.NECK] = keypoints[SHOULDERS].mean(axis=0)
    spine = keypoints[HIPS].mean(axis=0) - keypoints[Joint.NECK]
    keypoints[Joint.BELLY] = keypoints[Joint.NECK] + BELLY_FRACTION * spine
    for joint, proximal_joint, length in _DEFAULT_LIMBS:
        if joint not in part_indices:
            keypoints[joint] = keypoints[proximal_joint] + length * spine
            keypoints[MIRRORED[joint]] = keypoints[MIRRORED[proximal_joint]] + length * spine
    return keypoints
