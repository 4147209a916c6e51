"""A minimal node around MediaPipe full: the peer of `ros_speed`."""

import contextlib

import mediapipe
import numpy as np
import rclpy
from puppet_pose_ros.msg import Keypoint, UpperBodyPose
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

_LANDMARK_INDICES = (23, 0, 11, 12, 14, 16, 11, 13, 15)


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("mediapipe_node")
    network = mediapipe.solutions.pose.Pose()
    publisher = node.create_publisher(UpperBodyPose, "pose", 10)

    def track_image(image: Image) -> None:
        rgb = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
        pose = UpperBodyPose(header=image.header)
        if landmarks := network.process(rgb).pose_landmarks:
            points = (landmarks.landmark[index] for index in _LANDMARK_INDICES)
            pose.keypoints = [Keypoint(x=p.x * image.width, y=p.y * image.height) for p in points]
            pose.state = UpperBodyPose.MEASURED
        publisher.publish(pose)

    node.create_subscription(Image, "image", track_image, 1)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
