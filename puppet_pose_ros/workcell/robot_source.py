"""The robot's shape and position: a preset or its URDF, its tool and loads, and TF."""

import contextlib
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from puppet_pose.errors import InputError
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.robot_description import RobotDescription, parse_robot_description
from puppet_pose.workcell.robot_model import DESCRIPTION_ROBOT, RobotModel, RobotSettings
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup


class RobotSource:
    """Computes the robot's capsules from any thread. `settings` may be replaced at run time."""

    def __init__(self, node: Node, settings: RobotSettings, transforms: TransformLookup) -> None:
        self.settings, self._transforms = settings, transforms
        self._urdf = self._parsed_urdf = ""
        self._description: RobotDescription | str = (
            f"Waiting for the URDF on {node.resolve_topic_name('robot_description')}."
        )
        """The parsed URDF, or why there is none."""
        if settings.robot == DESCRIPTION_ROBOT:
            qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            node.create_subscription(String, "robot_description", self._store_urdf, qos)
        self._attached_objects = None
        with contextlib.suppress(ImportError):  # Without MoveIt, no objects are attached.
            from puppet_pose_ros.workcell.attached_objects import AttachedObjects

            self._attached_objects = AttachedObjects(node, transforms)

    def get_model(self) -> RobotModel:
        """Return the current shape, or raise `InputError`."""
        if self.settings.robot == DESCRIPTION_ROBOT:
            model = self._get_description().create_model(self.settings)
        else:
            model = RobotModel.from_settings(self.settings)
        return model.add_loads(self._attached_objects.loads) if self._attached_objects else model

    def compute_capsules(self, frame: str, stamp: Time, *, max_age: float) -> Capsules:
        """Return the robot in `frame` at `stamp`, or at most `max_age` seconds before it."""
        model, lookup = self.get_model(), self._transforms.lookup_transform
        return model.compute_capsules(
            {link: lookup(frame, link, stamp, max_age=max_age) for link in model.frames}
        )

    def _store_urdf(self, message: String) -> None:
        self._urdf = message.data

    def _get_description(self) -> RobotDescription:
        """Parse a new URDF here, since reading its meshes would block the executor."""
        if (urdf := self._urdf) != self._parsed_urdf:
            self._parsed_urdf = urdf
            try:
                self._description = parse_robot_description(urdf, self.settings, _find_package)
            except InputError as error:
                self._description = str(error)
        if isinstance(description := self._description, str):
            raise InputError(description)
        return description


def _find_package(name: str) -> Path:
    return Path(get_package_share_directory(name))
