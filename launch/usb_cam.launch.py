"""Track people beside a running usb_cam or v4l2_camera."""

from launch import Action, LaunchDescription
from puppet_pose_ros.launch_support import LaunchArgument, LaunchInputs, create_launch_description
from puppet_pose_ros.tracker_launch import TRACKER_ARGUMENTS, create_tracker_actions

ARGUMENTS = TRACKER_ARGUMENTS | {
    "camera": LaunchArgument("", "The driver's topic prefix: /camera1 for its own launch file."),
    "image": LaunchArgument("", "The image topic. Empty: CAMERA/image_raw."),
}


def create_actions(inputs: LaunchInputs) -> list[Action]:
    prefix = inputs.arguments["camera"].rstrip("/")
    return create_tracker_actions(inputs, default_image=f"{prefix}/image_raw")


def generate_launch_description() -> LaunchDescription:
    return create_launch_description(ARGUMENTS, create_actions)
