"""Print the right wrist of the person on the topic `pose`."""

import rclpy
from puppet_pose_ros.msg import UpperBodyPose


def print_wrist(pose: UpperBodyPose) -> None:
    if pose.state != UpperBodyPose.LOST:
        wrist = pose.keypoints[UpperBodyPose.RIGHT_WRIST]
        print(f"person {pose.id}: right wrist at {wrist.x:.0f}, {wrist.y:.0f}", flush=True)


rclpy.init()
node = rclpy.create_node("pose_subscriber")
node.create_subscription(UpperBodyPose, "pose", print_wrist, 10)
rclpy.spin(node)
