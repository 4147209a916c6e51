"""Poses made from the ground truth, with a tracker's noise, misses and id changes.

They replace the tracker where it would cost too much CPU time: in long runs on small images.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from puppet_pose.arrays import Flags, Image, Points
from puppet_pose.pose import Body3D, HeadYaw, Pose, State
from puppet_pose.skeleton import KEYPOINT_NAMES, Joint
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.simulation.actor import Actor, ActorState
from puppet_pose.workcell.simulation.figure import HEAD, get_directions
from puppet_pose.workcell.simulation.solids import Surface

_KEYPOINT_COUNT = len(KEYPOINT_NAMES)
_SELF_OCCLUSION_DEPTH = 0.25
"""A joint is visible if the rendered surface is at most this many meters in front of it."""
_MIN_VISIBLE_UPPER_JOINTS = 5
_MISS_INTERVAL = 0.7
"""Seconds for which one outcome of the detector lasts, because real misses come in bursts."""
_COAST_TIME = 0.5
_POSITION_SIGMA, _HEAD_ANGLE_SIGMA = 0.012, math.radians(10)
_VISIBLE_UNCERTAINTY, _HIDDEN_UNCERTAINTY = 0.08, 0.25
_RANGE_SIGMA, _RANGE_UNCERTAINTY = 0.07, 0.2
"""Without depth: the error and the stated 95% radius, as fractions of the range."""
_TORSO_LENGTH = 0.57
_YAW_CLASSES = (HeadYaw.FRONT, HeadYaw.RIGHT, HeadYaw.BACK, HeadYaw.LEFT)


def project_joints(
    state: ActorState, geometry: CameraGeometry, true_depth: Image
) -> tuple[Points, Points, Flags]:
    """Return the optical-frame positions, pixels and visibility of the keypoints and palms."""
    transform, matrix = geometry.cell_from_camera, geometry.camera.matrix
    positions = (state.joints[:HEAD] - transform[:3, 3]) @ transform[:3, :3]
    depths = positions[:, 2]
    pixels = (positions @ matrix[:2].T) / depths[:, None].clip(min=0.1)
    indices = np.rint(pixels).astype(int)
    is_visible = ((indices >= 0) & (indices < geometry.size)).all(axis=1) & (depths > 0.1)
    columns, rows = indices[is_visible].T
    is_visible[is_visible] = true_depth[rows, columns] > depths[is_visible] - _SELF_OCCLUSION_DEPTH
    return positions, pixels, is_visible


@dataclass
class _Track:
    pose: Pose
    positions: Points
    """The true positions in the optical frame at `time`, the time of the last detection."""
    time: float
    range_factor: float


class PoseSimulator:
    """The simulated tracker of one camera."""

    def __init__(self, random: np.random.Generator, *, use_depth: bool = True) -> None:
        self._random, self._use_depth = random, use_depth
        self._tracks: dict[Actor, _Track] = {}
        self._misses: dict[Actor, bool] = {}
        self._next_miss_time = -math.inf
        self._new_ids = itertools.count(1)

    def reset_tracks(self) -> None:
        """Drop all tracks and count ids from 1 again, as a restarted tracker does."""
        self._tracks.clear()
        self._new_ids = itertools.count(1)

    def simulate_poses(
        self, states: Sequence[ActorState], geometry: CameraGeometry, true_depth: Image, time: float
    ) -> list[Pose]:
        """Return a pose for each detected person, and a coasting one soon after a detection."""
        if time >= self._next_miss_time:
            self._next_miss_time = time + _MISS_INTERVAL
            self._misses.clear()
        for state in states:
            actor = state.actor
            is_missed = self._misses.setdefault(actor, self._random.random() < actor.miss_rate)
            if not is_missed and not actor.appearance.is_arm_only:
                self._update_track(state, geometry, true_depth, time)
        self._tracks = {
            actor: track for actor, track in self._tracks.items() if time - track.time < _COAST_TIME
        }
        return [
            track.pose if track.time == time else replace(track.pose, state=State.COASTING)
            for track in self._tracks.values()
        ]

    def _update_track(
        self, state: ActorState, geometry: CameraGeometry, true_depth: Image, time: float
    ) -> None:
        positions, pixels, is_visible = project_joints(state, geometry, true_depth)
        if is_visible[: Joint.RIGHT_HIP].sum() < _MIN_VISIBLE_UPPER_JOINTS:
            return
        random, actor = self._random, state.actor
        if previous := self._tracks.get(actor):
            track_id, range_factor = previous.pose.id, previous.range_factor
            velocities = (positions - previous.positions) / (time - previous.time)
        else:
            track_id = actor.track_id or next(self._new_ids)
            range_factor = 1 + float(np.clip(random.normal(), -2, 2)) * _RANGE_SIGMA
            velocities = np.zeros_like(positions)

        has_depth = self._use_depth and actor.appearance.surface != Surface.ABSORBING
        uncertainty = np.where(is_visible, _VISIBLE_UNCERTAINTY, _HIDDEN_UNCERTAINTY)
        measured = positions + random.normal(0, _POSITION_SIGMA, positions.shape)
        if not has_depth:
            measured *= range_factor
            uncertainty += _RANGE_UNCERTAINTY * positions[:, 2]
        to_camera = geometry.cell_from_camera[:3, 3] - state.joints[Joint.FACE]
        head_angle, body_angle = (
            math.remainder(math.atan2(y, x) - math.atan2(to_camera[1], to_camera[0]), math.tau)
            for x, y, _ in get_directions(state.joints)
        )
        head_angle = math.remainder(head_angle + random.normal(0, _HEAD_ANGLE_SIGMA), math.tau)
        head_yaw = _YAW_CLASSES[round(head_angle / (math.pi / 2)) % 4]
        scale = _TORSO_LENGTH * geometry.camera.matrix[0, 0] / positions[Joint.NECK, 2]
        pose = Pose(
            id=track_id,
            selected=False,
            state=State.MEASURED,
            keypoints=pixels[:_KEYPOINT_COUNT],
            confidence=np.where(is_visible[:_KEYPOINT_COUNT], 0.9, 0.3),
            uncertainty=np.full(_KEYPOINT_COUNT, 0.05 * scale),
            occluded=~is_visible[:_KEYPOINT_COUNT],
            scale=float(scale),
            build=0,
            head_yaw=head_yaw,
            head_yaw_probabilities=np.eye(4)[head_yaw - HeadYaw.FRONT],
            head_angle=head_angle,
            body_angle=body_angle,
            body3d=Body3D(
                positions=measured,
                velocities=velocities,
                uncertainty=uncertainty,
                from_depth=is_visible & has_depth,
            ),
        )
        self._tracks[actor] = _Track(pose, positions, time, range_factor)
