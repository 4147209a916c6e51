"""Self-occlusion: which of the puppet's parts hides which."""

import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Indices
from puppet_pose.puppet.topology import PART_KINDS, TORSO, SkeletonTopology, get_topology

_RADIUS_BY_KIND = {"head": 0.2, "torso": 0.22, "upper_leg": 0.14, "lower_leg": 0.11}
_CAPSULE_RADII = np.array([_RADIUS_BY_KIND.get(kind, 0.1) for kind in PART_KINDS])
"""Tuned: as an occluder, each kind of part is a capsule of this radius, in body scales."""
_MAX_SELECTION_DISTANCE = 0.35
"""Tuned: a point within this distance of a bone belongs to the body, in body scales."""


def compute_bone_distances(
    topology: SkeletonTopology, body: ComplexPoints, points: ComplexPoints
) -> Floats:
    """Return the distance from each of `(...)` points to each part's bone, `(..., parts)`."""
    bones = topology.get_bone_vectors(body) + 1e-6
    offsets = points[..., None] - body[topology.inner_joints]
    segment_parameters = np.minimum(np.maximum((offsets / bones).real, 0), 1)
    distances: Floats = np.abs(offsets - segment_parameters * bones)
    return distances


def is_point_on_body(body: ComplexPoints, scale: float, point: complex) -> bool:
    """Return whether `point` is on `body` or next to it. All arguments are in pixels."""
    distances = compute_bone_distances(get_topology(len(body)), body, np.array(point))
    return bool(distances.min() < _MAX_SELECTION_DISTANCE * scale)


def find_hidden_points(
    topology: SkeletonTopology,
    body: ComplexPoints,
    scale: float,
    points: ComplexPoints,
    z_order: Indices,
) -> Flags:
    """Return which of `(parts, n)` points lie inside a part of higher `z_order` than their own."""
    radii = _CAPSULE_RADII[topology.part_kinds] * scale
    is_inside = compute_bone_distances(topology, body, points) < radii
    return np.asarray((is_inside & (z_order[:, None, None] < z_order)).any(axis=-1))


def find_joints_behind_torso(
    topology: SkeletonTopology, body: ComplexPoints, scale: float, z_order: Indices
) -> Indices:
    """Return the limb joints that overlap the torso and whose part has a lower `z_order`."""
    joints: Indices = topology.outer_joints[(z_order < z_order[TORSO]) & (topology.part_sides != 0)]
    if len(joints):
        distances = compute_bone_distances(topology, body, body[joints])[:, TORSO]
        joints = joints[distances < _CAPSULE_RADII[TORSO] * scale]
    return joints


def compute_z_order(topology: SkeletonTopology, *, far_side: int, is_back_view: bool) -> Indices:
    """Return each part's z-order: the skeleton's, with limbs behind the torso moved below it.

    `far_side` is -1 for the right side, 1 for the left side, or 0 if neither side is nearer.
    `is_back_view` is whether the camera sees the person's back, which hides the lower arms.
    """
    is_behind = (topology.part_sides == far_side) & (topology.part_sides != 0)
    if is_back_view:
        is_behind[topology.lower_parts[:2]] = True
    z_order: Indices = topology.z_order - is_behind * (topology.z_order.max() + 1)
    return z_order
