"""The launch arguments and nodes for gestures, handover, MoveIt, ROS4HRI and ros2_control."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from launch import Action
from puppet_pose_ros.launch_support import FLAG_CHOICES, LaunchArgument, LaunchInputs, find_package

INTERACTION_ARGUMENTS = {
    "interaction": LaunchArgument(
        "false", "Publish gestures, attention and the offered hand.", FLAG_CHOICES
    ),
    "moveit": LaunchArgument("false", "Publish people as MoveIt collision objects.", FLAG_CHOICES),
    "collision_object_topic": LaunchArgument(
        "/collision_object", "The topic collision_object in the namespace of move_group."
    ),
    "ros4hri": LaunchArgument("false", "Publish people under /humans/bodies.", FLAG_CHOICES),
}
CONTROLLER_ARGUMENTS = {
    "controller": LaunchArgument(
        "", "The joint_trajectory_controller that follows speed_scale, as a node name."
    ),
}


def create_interaction_nodes(
    inputs: LaunchInputs,
    *,
    remappings: Sequence[tuple[str, str]] = (),
    defaults: Sequence[Path | Mapping[str, object]] = (),
    overrides: Mapping[str, object] | None = None,
    subnamespace: str = "",
    is_first_camera: bool = True,
) -> list[Action]:
    """Return the requested nodes for one tracker. Pass what that tracker's node is given.

    /humans/bodies is a global namespace, so only the first camera publishes there.
    """
    executables = ["interaction_node"] if inputs.get_flag("interaction") else []
    if inputs.get_flag("moveit"):
        find_package("moveit_msgs", "moveit:=false")
        executables.append("collision_objects_node")
    if inputs.get_flag("ros4hri") and is_first_camera:
        find_package("hri_msgs", "ros4hri:=false")
        executables.append("ros4hri_node")
    remappings = [*remappings, ("/collision_object", inputs.arguments["collision_object_topic"])]
    return [
        inputs.create_node(
            executable,
            defaults=defaults,
            overrides=overrides,
            remappings=remappings,
            subnamespace=subnamespace,
        )
        for executable in executables
    ]


def create_speed_scaling_nodes(inputs: LaunchInputs) -> list[Action]:
    """Return speed_scaling_node if `controller` is given. It restarts, with 0, if it dies."""
    if not (controller := inputs.arguments["controller"]):
        return []
    find_package("control_msgs", "no controller argument")
    overrides = {"controller": controller}
    return [inputs.create_node("speed_scaling_node", overrides=overrides, respawn=True)]
