"""The loads that MoveIt has attached to the robot. This module needs moveit_msgs."""

from collections.abc import Iterator

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene
from rclpy.node import Node
from shape_msgs.msg import SolidPrimitive

from puppet_pose.arrays import Points
from puppet_pose.errors import InputError
from puppet_pose.workcell.capsules import transform_points
from puppet_pose.workcell.robot_description import fit_capsule, get_box_points, get_cylinder_points
from puppet_pose.workcell.robot_model import LinkCapsule
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup, transform_from_message

_MAX_LOAD_COUNT = 20


class AttachedObjects:
    """Follows move_group's planning scene, and the commands that are sent to it by topic."""

    def __init__(self, node: Node, transforms: TransformLookup) -> None:
        self.loads: tuple[LinkCapsule, ...] = ()
        self._transforms, self._logger = transforms, node.get_logger()
        node.create_subscription(PlanningScene, "monitored_planning_scene", self._apply_scene, 100)
        node.create_subscription(
            AttachedCollisionObject, "attached_collision_object", self._apply_command, 100
        )

    def _apply_scene(self, scene: PlanningScene) -> None:
        attached_objects = scene.robot_state.attached_collision_objects
        if not (scene.is_diff or scene.robot_state.is_diff):
            names = {attached.object.id for attached in attached_objects}
            self.loads = tuple(load for load in self.loads if load.name in names)
        for attached in attached_objects:
            self._apply_command(attached)

    def _apply_command(self, attached: AttachedCollisionObject) -> None:
        name, link = attached.object.id, attached.link_name
        others = tuple(load for load in self.loads if load.name != name)
        if attached.object.operation == CollisionObject.REMOVE:
            # An empty id removes everything from the link, or from the robot.
            self.loads = tuple(x for x in others if name or link not in ("", x.start.frame))
            return
        try:
            if shapes := list(_get_shape_points(attached.object)):
                if len(others) >= _MAX_LOAD_COUNT:
                    raise InputError(f"There are already {_MAX_LOAD_COUNT} attached objects.")
                frame = attached.object.header.frame_id or link
                link_from_frame = self._transforms.lookup_transform(link, frame, Time(), max_age=0)
                points = transform_points(np.vstack(shapes), link_from_frame)
                self.loads = (*others, fit_capsule(name, link, points))
        except (InputError, IndexError, ValueError) as error:
            self._logger.warning(f"The attached object {name!r} counts as an obstacle: {error}")


def _get_shape_points(item: CollisionObject) -> Iterator[Points]:
    """Yield for each shape points in the object's header frame whose hull contains the shape."""
    for primitive, pose in zip(item.primitives, item.primitive_poses, strict=True):
        size = np.array(primitive.dimensions)
        if primitive.type == SolidPrimitive.BOX:
            points = get_box_points(size)
        elif primitive.type == SolidPrimitive.SPHERE:
            points = get_cylinder_points(size[0], 2 * size[0])
        else:
            points = get_cylinder_points(radius=size[1], length=size[0])
        yield _apply_pose(_apply_pose(points, pose), item.pose)
    for mesh, pose in zip(item.meshes, item.mesh_poses, strict=True):
        points = np.array([(vertex.x, vertex.y, vertex.z) for vertex in mesh.vertices])
        yield _apply_pose(_apply_pose(points, pose), item.pose)


def _apply_pose(points: Points, pose: Pose) -> Points:
    return transform_points(points, transform_from_message(pose.position, pose.orientation))
