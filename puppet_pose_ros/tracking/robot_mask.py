"""The pixels that the robot covers in each image, from TF."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.robot_mask import compute_robot_mask
from puppet_pose.workcell.robot_model import RobotSettings
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding

_MAX_TRANSFORM_AGE = 0.15


class RobotMask:
    """Binds the robot's parameters, and computes the `mask` of `Tracker.update`."""

    def __init__(self, node: Node) -> None:
        self.error_message = ""
        """Why the last image got no mask although there is a robot."""
        self._parameters = ParameterBinding(node, RobotSettings)
        self._source = None
        if self._parameters.current.robot != "none":
            # A tracker without a robot needs neither TF nor SciPy.
            from puppet_pose_ros.subscribers.transform_lookup import TransformLookup
            from puppet_pose_ros.workcell.robot_source import RobotSource

            self._source = RobotSource(node, self._parameters.current, TransformLookup(node))

    def compute_mask(
        self,
        header: Header,
        camera: Camera | None,
        size: tuple[int, int],
        depth: Image | None = None,
    ) -> Image | None:
        """Return the mask for an image of that width and height, or None if there is none."""
        if self._source is None:
            return None
        self._source.settings = self._parameters.current
        try:
            if camera is None:
                raise InputError("The camera has no calibration.")
            robot = self._source.compute_capsules(
                header.frame_id, header.stamp, max_age=_MAX_TRANSFORM_AGE
            )
        except InputError as error:
            self.error_message = f"the robot is not masked: {error}"
            return None
        self.error_message = ""
        return compute_robot_mask(robot, CameraGeometry(camera, size, np.eye(4)), depth)
