"""Track people in a camera's images."""

from launch import LaunchDescription
from puppet_pose_ros.launch_support import create_launch_description
from puppet_pose_ros.tracker_launch import TRACKER_ARGUMENTS, create_tracker_actions


def generate_launch_description() -> LaunchDescription:
    return create_launch_description(TRACKER_ARGUMENTS, create_tracker_actions)
