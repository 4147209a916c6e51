"""The topics `pose`, `poses` and `head_yaw`."""

from rclpy.node import Node
from std_msgs.msg import Header

from puppet_pose_ros import msg
from puppet_pose_ros.conversions.pose_messages import (
    make_head_yaw_message,
    make_lost_message,
    pose_to_message,
)
from puppet_pose_ros.tracking.tracker_session import TrackerState


class PosePublishers:
    """A topic without subscribers is not published."""

    def __init__(self, node: Node) -> None:
        self._pose_publisher = node.create_publisher(msg.UpperBodyPose, "pose", 10)
        self._array_publisher = node.create_publisher(msg.UpperBodyPoseArray, "poses", 10)
        self._head_yaw_publisher = node.create_publisher(msg.HeadYaw, "head_yaw", 10)

    def publish_state(self, header: Header, state: TrackerState) -> None:
        primary_pose = state.primary_pose
        if primary_pose:
            primary = pose_to_message(header, primary_pose)
        else:
            primary = make_lost_message(header, state.selected_id)
        if self._pose_publisher.get_subscription_count():
            self._pose_publisher.publish(primary)
        if self._array_publisher.get_subscription_count():
            people = [
                primary if pose is primary_pose else pose_to_message(header, pose)
                for pose in state.poses
            ]
            self._array_publisher.publish(
                msg.UpperBodyPoseArray(
                    header=header,
                    people=people,
                    watching=state.config.max_people > 1 and state.config.start == "automatic",
                    crowded=state.is_crowded,
                )
            )
        if self._head_yaw_publisher.get_subscription_count():
            self._head_yaw_publisher.publish(make_head_yaw_message(primary))
