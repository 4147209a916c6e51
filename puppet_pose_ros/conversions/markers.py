"""A person as RViz markers."""

import math
from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from puppet_pose.arrays import Points
from puppet_pose.drawing import OCCLUDED_OPACITY, SIDE_COLORS, YAW_COLOR, Color, format_label
from puppet_pose.lifting.anthropometry import TORSO_LENGTH
from puppet_pose.pose import HeadYaw, Pose
from puppet_pose.puppet.shapes import compute_outlines
from puppet_pose.skeleton import Joint, Side, get_bones, get_parts

_LIFETIME = Duration(sec=1)
_UP = np.array([0.0, -1.0, 0.0])
_BASE_ALPHA = 0.99
"""RViz uses the alpha of a line's points only if the marker's own alpha is under 1."""
_TYPICAL_FOCAL_LENGTH = 0.9
"""As a fraction of the image's longer side."""


def make_person_markers(
    pose: Pose, image_size: tuple[int, int], *, outline: bool, is_mirrored: bool = False
) -> list[Marker]:
    """Return one person's markers in the optical frame. `image_size` is width and height.

    With `is_mirrored`, the x axis of `pose.body3d` is opposite to the image's.
    """
    x_sign = -1 if is_mirrored and pose.body3d else 1
    count = len(pose.keypoints)
    if pose.body3d:
        positions = pose.body3d.positions[:count]
    else:
        positions = _estimate_planar_positions(pose, image_size)
    bones = get_bones(count)
    joint_sides: dict[Joint, Side] = {Joint.BELLY: "middle"}
    joint_sides |= {distal: side for _, distal, side in bones}

    def make_marker(
        namespace: str, marker_type: int, scale: tuple[float, float, float], points: Points
    ) -> Marker:
        marker = Marker(
            ns=namespace,
            id=int(pose.id),
            type=marker_type,
            scale=Vector3(x=scale[0], y=scale[1], z=scale[2]),
            color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=_BASE_ALPHA),
            points=[Point(x=x, y=y, z=z) for x, y, z in points.reshape(-1, 3).tolist()],
            lifetime=_LIFETIME,
        )
        marker.pose.orientation.w = 1.0
        return marker

    bone_ends = positions[[bone[:2] for bone in bones], :]
    lines = make_marker("bones", Marker.LINE_LIST, (0.03, 0.0, 0.0), bone_ends)
    lines.colors = _repeat_for_line_ends(
        _make_color(SIDE_COLORS[side], is_faded=pose.occluded[proximal] or pose.occluded[distal])
        for proximal, distal, side in bones
    )
    joints = make_marker("joints", Marker.SPHERE_LIST, (0.07,) * 3, positions[list(joint_sides)])
    joints.colors = [
        _make_color(SIDE_COLORS[side], is_faded=pose.occluded[joint])
        for joint, side in joint_sides.items()
    ]
    text = make_marker("label", Marker.TEXT_VIEW_FACING, (0.04, 0.0, 0.1), positions[:0])
    text.text = format_label(pose)
    x, y, z = (positions[Joint.FACE] + 0.25 * _UP).tolist()
    text.pose.position = Point(x=x, y=y, z=z)
    markers = [lines, joints, text]

    if pose.head_yaw != HeadYaw.UNKNOWN:
        # head_angle is measured from the line of sight, not from the optical axis.
        angle = x_sign * pose.head_angle - math.atan2(x, z)
        direction = np.array([math.sin(angle), 0, -math.cos(angle)])
        ends = positions[Joint.FACE] + np.outer([0, 0.3], direction)
        markers.append(make_marker("head_yaw", Marker.ARROW, (0.02, 0.05, 0.08), ends))
        markers[-1].color = _make_color(YAW_COLOR)
    if outline:
        contours = _compute_contours(pose, positions, x_sign)
        segments = np.stack([contours, np.roll(contours, 1, axis=1)], axis=2)
        markers.append(make_marker("outline", Marker.LINE_LIST, (0.008, 0.0, 0.0), segments))
        colors = [_make_color(SIDE_COLORS[part.side]) for part in get_parts(count)]
        markers[-1].colors = _repeat_for_line_ends(color for color in colors for _ in contours[0])
    return markers


def _estimate_planar_positions(pose: Pose, image_size: tuple[int, int]) -> Points:
    """Without a calibration, assume an adult of average size and a typical lens."""
    focal_lengths = np.full(len(pose.keypoints), _TYPICAL_FOCAL_LENGTH * max(image_size))
    rays = np.column_stack([pose.keypoints - np.divide(image_size, 2), focal_lengths])
    positions: Points = rays * TORSO_LENGTH / pose.scale
    return positions


def _compute_contours(pose: Pose, positions: Points, x_sign: int) -> Points:
    """Return `(parts, points, 3)`: each part's outline, interpolated between its two joints."""
    outlines = compute_outlines(pose.keypoints, pose.scale, pose.build)
    proximal, distal = np.array([(part.inner, part.outer) for part in get_parts(len(positions))]).T
    offsets = outlines - pose.keypoints[proximal, None]
    axes = (pose.keypoints[distal] - pose.keypoints[proximal])[:, None]
    squared_lengths = (axes**2).sum(-1, keepdims=True) + 1e-6
    fractions = ((offsets * axes).sum(-1, keepdims=True) / squared_lengths).clip(0, 1)
    bones = (positions[distal] - positions[proximal])[:, None]
    contours: Points = positions[proximal, None] + fractions * bones
    contours[..., :2] += (offsets - fractions * axes) * (x_sign, 1) * TORSO_LENGTH / pose.scale
    return contours


def _make_color(rgb: Color, *, is_faded: bool = False) -> ColorRGBA:
    return ColorRGBA(
        r=rgb[0] / 255, g=rgb[1] / 255, b=rgb[2] / 255, a=OCCLUDED_OPACITY if is_faded else 1.0
    )


def _repeat_for_line_ends(colors: Iterable[ColorRGBA]) -> list[ColorRGBA]:
    return [color for color in colors for _ in range(2)]
