"""Track a recorded person, without a camera."""

from launch import Action, LaunchDescription
from puppet_pose_ros.launch_support import (
    FLAG_CHOICES,
    LaunchArgument,
    LaunchInputs,
    create_launch_description,
    get_camera_remappings,
)
from puppet_pose_ros.tracker_launch import TRACKER_ARGUMENTS, create_tracker_actions

ARGUMENTS = TRACKER_ARGUMENTS | {"rviz": LaunchArgument("true", "Open RViz.", FLAG_CHOICES)}
VIDEO_PARAMETERS = {"bounce": True, "max_side": 960, "max_fps": 30.0, "field_of_view": 36.0}


def create_actions(inputs: LaunchInputs) -> list[Action]:
    topics = inputs.arguments
    video_node = inputs.create_node(
        "video_node",
        defaults=[VIDEO_PARAMETERS],
        remappings=get_camera_remappings(topics["image"], topics["camera_info"], topics["depth"]),
        is_required=True,
    )
    return [*create_tracker_actions(inputs), video_node]


def generate_launch_description() -> LaunchDescription:
    return create_launch_description(ARGUMENTS, create_actions)
