"""Publishes people as MoveIt collision objects, and removes them when they leave."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from rclpy.duration import Duration
from shape_msgs.msg import SolidPrimitive
from std_msgs.msg import Header

from puppet_pose.errors import InputError
from puppet_pose.lifting.body_frames import compute_axis_rotation, compute_body_frames
from puppet_pose.pose import Body3D, Pose
from puppet_pose.settings import Settings, declare_setting
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.person import compute_body_capsules
from puppet_pose_ros.interaction.geometry_messages import create_pose_message
from puppet_pose_ros.interaction.optional_messages import import_messages
from puppet_pose_ros.interaction.pose_consumer_node import PoseConsumerNode
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding
from puppet_pose_ros.tracking.body_frames import get_namespace_prefix

_MIN_CYLINDER_HEIGHT = 1e-3


@dataclass(frozen=True, kw_only=True)
class CollisionObjectSettings(Settings):
    collision_update_rate: float = declare_setting(
        4.0, "How often each person's object is updated, in hertz.", limits=(0.1, 30)
    )


class CollisionObjectsNode(PoseConsumerNode):
    def __init__(self) -> None:
        super().__init__("collision_objects_node")
        self._message_type = import_messages("moveit_msgs", "CollisionObject").CollisionObject
        self._settings = ParameterBinding(self, CollisionObjectSettings)
        self._publisher = self.create_publisher(self._message_type, "/collision_object", 100)
        self._update_times: dict[int, float] = {}
        """When each person in the planning scene was last published."""
        self._header = Header()
        self.start_node()

    def has_subscribers(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def open_inputs(self, cleanup: ExitStack) -> None:
        cleanup.callback(self._publisher.wait_for_all_acked, Duration(seconds=1))
        cleanup.callback(self._remove_objects_except, [])

    def process_poses(self, header: Header, poses: Sequence[Pose], stamp: float) -> None:
        self._header = header
        self._remove_objects_except([pose.id for pose in poses])
        period = 1 / self._settings.current.collision_update_rate
        for pose in poses:
            if pose.body3d is None:
                raise InputError("the poses have no 3D joints, because camera_info is missing")
            if self.receive_time - self._update_times.get(pose.id, -math.inf) >= period:
                self._update_times[pose.id] = self.receive_time
                self._publisher.publish(self._create_object(pose, pose.body3d))

    def _create_object(self, pose: Pose, body: Body3D) -> Any:
        """Return the person in the image's frame, which MoveIt transforms with TF."""
        message = self._create_message(pose.id, self._message_type.ADD)
        camera_from_body, _ = compute_body_frames(pose, body)
        message.pose = create_pose_message(camera_from_body[:3, 3], camera_from_body[:3, :3])
        capsules = compute_body_capsules(pose, np.linalg.inv(camera_from_body))
        for primitive, primitive_pose in _create_primitives(capsules):
            message.primitives.append(primitive)
            message.primitive_poses.append(primitive_pose)
        return message

    def _remove_objects_except(self, person_ids: Sequence[int]) -> None:
        for person_id in self._update_times.keys() - person_ids:
            del self._update_times[person_id]
            self._publisher.publish(self._create_message(person_id, self._message_type.REMOVE))

    def _create_message(self, person_id: int, operation: bytes) -> Any:
        object_id = f"person_{get_namespace_prefix(self)}{person_id}"
        return self._message_type(header=self._header, id=object_id, operation=operation)


def _create_primitives(capsules: Capsules) -> Iterator[tuple[SolidPrimitive, PoseMessage]]:
    """Yield each capsule as a cylinder and a sphere at each end, or as one sphere."""
    for (start, end), radius in zip(capsules.ends, capsules.radii.tolist(), strict=True):
        sphere = SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[radius])
        yield sphere, create_pose_message(start, np.eye(3))
        if (height := math.dist(start, end)) >= _MIN_CYLINDER_HEIGHT:
            yield sphere, create_pose_message(end, np.eye(3))
            cylinder = SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[height, radius])
            rotation = compute_axis_rotation(end - start)[:, [1, 2, 0]]  # Its axis is z.
            yield cylinder, create_pose_message((start + end) / 2, rotation)
