"""Poses drawn on an image."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from puppet_pose.arrays import Image, Points
from puppet_pose.pose import HeadYaw, Pose, State
from puppet_pose.puppet.shapes import compute_outlines
from puppet_pose.skeleton import Joint, Side, get_bones, get_parts

type Color = tuple[int, int, int]

SIDE_COLORS: dict[Side, Color] = {
    "right": (255, 140, 0),
    "left": (0, 170, 255),
    "middle": (240, 240, 240),
}
"""RGB. Orange and blue stay distinct for color-blind eyes."""
YAW_COLOR: Color = (255, 235, 60)
OCCLUDED_OPACITY = 0.35

_SUBPIXEL_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def format_label(pose: Pose) -> str:
    """Return a person's id, starred if selected, with their head yaw and state."""
    words = [f"{pose.id}{'*' if pose.selected else ''}"]
    if pose.head_yaw != HeadYaw.UNKNOWN:
        words.append(pose.head_yaw.name.lower())
    if pose.state == State.COASTING:
        words.append("coasting")
    return " ".join(words)


def draw_poses(image_bgr: Image, poses: Sequence[Pose], *, outline: bool = False) -> None:
    """Draw on a three-channel image in place; `outline` adds the contours of the puppet's parts."""
    for pose in reversed(poses):
        width = max(1, round(min(pose.scale, *image_bgr.shape[:2]) / 45))
        if outline:
            contours = compute_outlines(pose.keypoints, pose.scale, pose.build)
            for part, contour in zip(get_parts(len(pose.keypoints)), contours, strict=True):
                _draw_polyline(image_bgr, contour, SIDE_COLORS[part.side], width // 3, closed=True)
        if pose.occluded.any():
            _draw_occluded(image_bgr, pose, width)
        _draw_skeleton(image_bgr, pose.keypoints, pose, width, occluded=False)
        if pose.head_yaw != HeadYaw.UNKNOWN:
            _draw_yaw(image_bgr, pose, width)
        above_head = pose.keypoints[Joint.FACE] - (0, 0.45 * pose.scale)
        draw_text(image_bgr, format_label(pose), above_head, size=max(0.4, width / 5))


def draw_text(image_bgr: Image, text: str, center: Points, *, size: float) -> None:
    """Write white on black centred on `center`, or moved just enough to fit in the image."""
    thickness = max(1, round(1.5 * size))
    (width, height), baseline = cv2.getTextSize(text, _FONT, size, thickness)
    x = int(np.clip(center[0] - width / 2, 2, max(2, image_bgr.shape[1] - width - 2)))
    y = int(np.clip(center[1], height + 3, max(height + 3, image_bgr.shape[0] - baseline)))
    cv2.rectangle(image_bgr, (x - 2, y - height - 3), (x + width + 2, y + baseline), (0, 0, 0), -1)
    cv2.putText(image_bgr, text, (x, y), _FONT, size, (255, 255, 255), thickness, cv2.LINE_AA)


def _draw_occluded(image: Image, pose: Pose, width: int) -> None:
    """Blend in the occluded bones and joints, touching only the box around the person."""
    corners = [pose.keypoints.min(axis=0) - 4 * width, pose.keypoints.max(axis=0) + 4 * width]
    (left, top), (right, bottom) = np.clip(corners, 0, image.shape[1::-1]).astype(int)
    box = image[top:bottom, left:right]
    if box.size:
        drawn = box.copy()
        _draw_skeleton(drawn, pose.keypoints - (left, top), pose, width, occluded=True)
        box[:] = cv2.addWeighted(drawn, OCCLUDED_OPACITY, box, 1 - OCCLUDED_OPACITY, 0)


def _draw_skeleton(image: Image, points: Points, pose: Pose, width: int, *, occluded: bool) -> None:
    bones = get_bones(len(points))
    for proximal, distal, side in bones:
        if (pose.occluded[proximal] or pose.occluded[distal]) == occluded:
            _draw_polyline(image, points[[proximal, distal]], SIDE_COLORS[side], width)
    sides = {distal: side for _, distal, side in bones}
    for joint in map(Joint, range(len(points))):
        side = sides.get(joint, "middle")
        if pose.occluded[joint] == occluded:
            _draw_polyline(image, points[[joint, joint]], SIDE_COLORS[side], 2 * width + 2)


def _draw_yaw(image: Image, pose: Pose, width: int) -> None:
    """Draw the nose's direction as seen from a little above, so that down is toward the camera."""
    forward = np.array([math.sin(pose.head_angle), 0.5 * math.cos(pose.head_angle)])
    lateral = np.array([-forward[1], forward[0]])
    face = pose.keypoints[Joint.FACE]
    tip = face + 0.4 * pose.scale * forward
    barbs = tip - 0.1 * pose.scale * (forward + np.outer([-0.6, 0.6], lateral))
    _draw_polyline(image, np.array([face, tip, barbs[0], tip, barbs[1]]), YAW_COLOR, 2 * width // 3)


def _draw_polyline(
    image: Image, points: Points, rgb: Color, width: int, *, closed: bool = False
) -> None:
    fixed_point = np.round(np.clip(points, -1e6, 1e6) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(
        image, [fixed_point], closed, rgb[::-1], max(1, width), cv2.LINE_AA, _SUBPIXEL_BITS
    )
