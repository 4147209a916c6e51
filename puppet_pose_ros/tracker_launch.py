"""The arguments and nodes of puppet_pose.launch.py, which the camera presets extend."""

from launch import Action
from puppet_pose_ros.launch_interaction import INTERACTION_ARGUMENTS, create_interaction_nodes
from puppet_pose_ros.launch_support import (
    FLAG_CHOICES,
    LaunchArgument,
    LaunchInputs,
    describe_parameter,
    get_camera_remappings,
)

TRACKER_ARGUMENTS = {
    "image": LaunchArgument("image", "The camera's image topic."),
    "camera_info": LaunchArgument("", "The calibration topic. Empty: beside image."),
    "depth": LaunchArgument("depth", "The topic of depth aligned to image, if there is one."),
    "single_node": LaunchArgument("false", "Run tracker_node without helpers.", FLAG_CHOICES),
    "rviz": LaunchArgument("false", "Open RViz.", FLAG_CHOICES),
    "compressed": describe_parameter("true reads IMAGE/compressed."),
    "detector": describe_parameter("blazepose, movenet or fmp."),
    "start": describe_parameter("automatic, or manual to track only a selected person."),
    "max_people": describe_parameter("The maximum number of tracked people."),
    "body": describe_parameter("upper or full."),
    "model_dir": describe_parameter("A directory of networks that replace the packaged ones."),
    "autostart": describe_parameter("false waits for a lifecycle manager."),
    **INTERACTION_ARGUMENTS,
}


def create_tracker_actions(
    inputs: LaunchInputs, *, default_image: str = "", default_depth: str = ""
) -> list[Action]:
    """Return the tracker, its helpers and RViz. The defaults replace empty arguments."""
    remappings = get_camera_remappings(
        inputs.arguments["image"] or default_image,
        inputs.arguments["camera_info"],
        inputs.arguments["depth"] or default_depth,
    )
    use_helpers = not inputs.get_flag("single_node")
    actions = [
        inputs.create_node(
            "tracker_node",
            overrides={"helpers": use_helpers},
            remappings=remappings,
            is_required=True,
        )
    ]
    if use_helpers:
        actions += [inputs.create_node(name) for name in ("flow_node", "redetector_node")]
    actions += create_interaction_nodes(inputs, remappings=remappings)
    if inputs.get_flag("rviz"):
        fixed_frame = f"{inputs.namespace}/puppet_view".lstrip("/")
        actions.append(inputs.create_rviz("puppet_pose.rviz", fixed_frame))
    return actions
