"""Track people in a RealSense camera's images, with 3D from its aligned depth."""

from launch import Action, LaunchDescription
from puppet_pose_ros.launch_support import (
    FLAG_CHOICES,
    LaunchArgument,
    LaunchInputs,
    create_launch_description,
)
from puppet_pose_ros.tracker_launch import TRACKER_ARGUMENTS, create_tracker_actions

ARGUMENTS = TRACKER_ARGUMENTS | {
    "camera": LaunchArgument("/camera/camera", "The driver's topic prefix."),
    "image": LaunchArgument("", "The image topic. Empty: CAMERA/color/image_raw."),
    "depth": LaunchArgument("", "The depth topic. Empty: CAMERA/aligned_depth_to_color/image_raw."),
    "start_driver": LaunchArgument("false", "Also start realsense2_camera.", FLAG_CHOICES),
    "serial_no": LaunchArgument("", "The camera that start_driver opens. Empty: any."),
}


def create_actions(inputs: LaunchInputs) -> list[Action]:
    prefix = inputs.arguments["camera"].rstrip("/")
    actions = create_tracker_actions(
        inputs,
        default_image=f"{prefix}/color/image_raw",
        default_depth=f"{prefix}/aligned_depth_to_color/image_raw",
    )
    if inputs.get_flag("start_driver"):
        actions.insert(0, inputs.include_realsense_driver(prefix, inputs.arguments["serial_no"]))
    return actions


def generate_launch_description() -> LaunchDescription:
    return create_launch_description(ARGUMENTS, create_actions)
