"""A simulated LBR iiwa 14, with the link frames of lbr_fri_ros2_stack."""

import itertools
import math

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.simulation.solids import Solid

LINK_NAMES = (*(f"lbr_link_{index}" for index in range(8)), "lbr_link_ee")
JOINT_NAMES = tuple(f"lbr_A{number}" for number in range(1, 8))
TOOL_LENGTH = 0.2
"""Meters from the flange to the tool's tip. It equals the default of `tool_length`."""
MAX_TOOL_SPEED = 1.0
"""Meters per second toward a goal, at a speed scale of 1."""

_Y_AXIS, _Z_AXIS = np.eye(3)[1:]
_JOINT_AXES = np.array([_Z_AXIS, _Y_AXIS, _Z_AXIS, -_Y_AXIS, _Z_AXIS, _Y_AXIS, _Z_AXIS, _Z_AXIS])
_LINK_OFFSETS = (0.1475, 0.2125, 0.228, 0.192, 0.2075, 0.1925, 0.091, 0.035)
_JOINT_LIMITS = np.radians([170, 120, 170, 120, 170, 120, 175])
_MAX_JOINT_SPEED = math.radians(75)
_JACOBIAN_DAMPING = 0.05

_CYCLE_MEAN_ANGLES = np.radians([0, 35, 0, -75, 0, 65, 0])
_CYCLE_AMPLITUDES = np.radians([60, 10, 10, 10, 20, 20, 45])
_CYCLE_HARMONICS = np.array([1, 2, 1, 2, 1, 2, 1])

_PART_NAMES = ("base", "upper_arm", "forearm", "wrist", "tool")
_PART_RADII = np.array([0.105, 0.085, 0.075, 0.06, 0.04])
_SILVER, _ORANGE = (205, 200, 198), (20, 115, 245)
_PART_COLORS = np.array([_SILVER, _ORANGE, _SILVER, _ORANGE, (70, 70, 70)], float)


def compute_working_angles(cycles: float) -> Floats:
    """Return the seven joint angles after `cycles` periods of a pick-and-place motion."""
    phases = math.tau * cycles * _CYCLE_HARMONICS
    angles: Floats = _CYCLE_MEAN_ANGLES + _CYCLE_AMPLITUDES * np.sin(phases)
    return angles


def compute_link_transforms(angles: Floats) -> list[Floats]:
    """Return the `(4, 4)` transform of each of `LINK_NAMES[1:]` in its parent link."""
    transforms: list[Floats] = []
    for axis, offset, angle in zip(_JOINT_AXES, _LINK_OFFSETS, (*angles, 0.0), strict=True):
        transform = np.eye(4)
        transform[:3, :3], transform[2, 3] = cv2.Rodrigues(axis * angle)[0], offset
        transforms.append(transform)
    return transforms


def compute_link_poses(angles: Floats) -> dict[str, Floats]:
    """Return the `(4, 4)` pose of each link in the base's frame, by frame name."""
    poses: list[Floats] = [np.eye(4)]
    for transform in compute_link_transforms(angles):
        poses.append(poses[-1] @ transform)
    return dict(zip(LINK_NAMES, poses, strict=True))


def compute_tool_tip(link_poses: dict[str, Floats]) -> Points:
    """Return the position of the tool's tip in the base's frame."""
    tip: Points = link_poses[LINK_NAMES[-1]][:3] @ (0, 0, TOOL_LENGTH, 1)
    return tip


def create_robot_solid(link_poses: dict[str, Floats]) -> Solid:
    """Return the arm at its physical thickness, which is less than the monitor's capsules."""
    points = [link_poses[name][:3, 3] for name in LINK_NAMES[::2]]
    points.append(link_poses[LINK_NAMES[-1]][:3] @ (0, 0, TOOL_LENGTH - _PART_RADII[-1], 1))
    ends = np.array(list(itertools.pairwise(points)))
    return Solid(Capsules(_PART_NAMES, ends, _PART_RADII), _PART_COLORS)


class SimulatedIiwa:
    """An arm whose speed is proportional to a speed scale. It has no inertia."""

    def __init__(self, cycle_time: float = 8.0, initial_cycles: float = 0.0) -> None:
        self._cycle_time = cycle_time
        self._cycles = initial_cycles
        self._set_angles(compute_working_angles(initial_cycles))

    def advance_cycle(self, elapsed_time: float, speed_scale: float) -> None:
        """Continue the pick-and-place motion, or first return to it after `approach_goal`."""
        if speed_scale == 0:
            return
        scaled_time = speed_scale * elapsed_time
        if np.allclose(self.angles, compute_working_angles(self._cycles)):
            self._cycles += scaled_time / self._cycle_time
            self._set_angles(compute_working_angles(self._cycles))
        else:
            self._move_joints(compute_working_angles(self._cycles) - self.angles, scaled_time)

    def approach_goal(self, goal: Points, elapsed_time: float, speed_scale: float) -> None:
        """Move the tool's tip on a straight line toward `goal`, by damped least squares."""
        scaled_time = speed_scale * elapsed_time
        tip = compute_tool_tip(self.link_poses)
        offset = goal - tip
        offset *= min(1.0, MAX_TOOL_SPEED * scaled_time / max(math.hypot(*offset), 1e-9))
        poses = np.array([self.link_poses[name] for name in LINK_NAMES[1:-1]])
        axes = np.einsum("jik,jk->ji", poses[:, :3, :3], _JOINT_AXES[:-1])
        jacobian = np.cross(axes, tip - poses[:, :3, 3]).T
        damped = jacobian @ jacobian.T + _JACOBIAN_DAMPING**2 * np.eye(3)
        self._move_joints(jacobian.T @ np.linalg.solve(damped, offset), scaled_time)

    def _move_joints(self, angle_changes: Floats, duration: float) -> None:
        max_change = float(np.abs(angle_changes).max())
        fraction = min(1.0, _MAX_JOINT_SPEED * duration / max(max_change, 1e-9))
        angles = self.angles + fraction * angle_changes
        self._set_angles(angles.clip(-_JOINT_LIMITS, _JOINT_LIMITS))

    def _set_angles(self, angles: Floats) -> None:
        self.angles = angles
        self.link_poses = compute_link_poses(angles)
