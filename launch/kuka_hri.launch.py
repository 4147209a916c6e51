"""Monitor a human-robot cell: who is in it, how near they are, and a speed scale.

Any parameter of the nodes may be given as an argument, and then takes precedence over the files.
"""

from pathlib import Path

from ament_index_python.packages import get_package_share_path

from launch import Action, LaunchDescription
from puppet_pose_ros.launch_interaction import (
    CONTROLLER_ARGUMENTS,
    INTERACTION_ARGUMENTS,
    create_interaction_nodes,
    create_speed_scaling_nodes,
)
from puppet_pose_ros.launch_support import (
    FLAG_CHOICES,
    PACKAGE,
    LaunchArgument,
    LaunchInputs,
    create_launch_description,
    describe_parameter,
    get_camera_remappings,
)
from puppet_pose_ros.parameter_files import ParameterValues, read_sections

ARGUMENTS = {
    "camera": LaunchArgument(
        "realsense", "The camera's type. demo is a simulated cell.", ("realsense", "other", "demo")
    ),
    "start_driver": LaunchArgument(
        "true", "Start realsense2_camera, with aligned depth.", FLAG_CHOICES
    ),
    "serial_no": LaunchArgument("", "The RealSense's serial number, or one for each of cameras."),
    "image": LaunchArgument("", "The image topic of each camera. Empty: the usual one."),
    "camera_info": LaunchArgument("", "The calibration topic of each. Empty: beside image."),
    "depth": LaunchArgument("", "The aligned depth topic of each. Empty: the usual one."),
    "rviz": LaunchArgument("true", "Open RViz.", FLAG_CHOICES),
    **CONTROLLER_ARGUMENTS,
    **INTERACTION_ARGUMENTS,
    "robot": describe_parameter("lbr, kuka_drivers or description."),
    "cameras": describe_parameter("The names of several cameras, with commas between them."),
    "camera_pose": describe_parameter("x y z roll pitch yaw in the cell's frame."),
    "camera_link": describe_parameter("The root of the camera's frames, for camera_pose."),
    "use_depth": describe_parameter("false detects occupancy in the color image."),
    "scene_file": describe_parameter("The file for the learned scene."),
    "event_file": describe_parameter("A JSON Lines file for every stop and resume."),
}
PER_CAMERA_ARGUMENTS = ("image", "camera_info", "depth", "serial_no")
BASE_FRAMES = {"lbr": ("lbr_", "link_0")}
SHARED_TOPICS = ("robot_description", "attached_collision_object", "monitored_planning_scene")


def merge_sections(path: Path) -> ParameterValues:
    """Return the parameters of all sections of a file, since all nodes must agree on the robot."""
    merged: ParameterValues = {}
    for section in read_sections(path).values():
        for name, value in section.items():
            if merged.setdefault(name, value) != value:
                raise ValueError(f"{path} must give {name} one value, as all sections are merged.")
    return merged


def split_list(value: str | list[str]) -> list[str]:
    items = value if isinstance(value, list) else value.strip("[] ").split(",")
    return [item.strip() for item in items if item.strip()]


def get_camera_arguments(inputs: LaunchInputs, names: list[str]) -> list[dict[str, str]]:
    """Return for each camera its value of each of `PER_CAMERA_ARGUMENTS`."""
    cameras: list[dict[str, str]] = [{} for _ in names]
    for argument in PER_CAMERA_ARGUMENTS:
        values = split_list(inputs.arguments[argument]) or [""] * len(names)
        if len(values) != len(names):
            raise ValueError(f"{argument} must have {len(names)} value(s), one for each camera.")
        for camera, value in zip(cameras, values, strict=True):
            camera[argument] = value
    return cameras


def get_remappings(
    inputs: LaunchInputs, name: str, arguments: dict[str, str]
) -> list[tuple[str, str]]:
    """Return absolute topics, which are the same for the monitor and for the tracker."""
    image, depth = f"{name}/image".lstrip("/"), f"{name}/depth".lstrip("/")
    if inputs.arguments["camera"] == "realsense":
        prefix = f"/camera/{name or 'camera'}"
        image, depth = f"{prefix}/color/image_raw", f"{prefix}/aligned_depth_to_color/image_raw"
    remappings = get_camera_remappings(
        arguments["image"] or image, arguments["camera_info"], arguments["depth"] or depth
    )
    return [(source, resolve_topic(inputs, topic)) for source, topic in remappings]


def resolve_topic(inputs: LaunchInputs, topic: str) -> str:
    return topic if topic.startswith("/") else f"{inputs.namespace.rstrip('/')}/{topic}"


def create_actions(inputs: LaunchInputs) -> list[Action]:
    config_directory = get_package_share_path(PACKAGE) / "config"
    camera_type = inputs.arguments["camera"]
    paths = [config_directory / "kuka_hri.yaml"]
    paths += [config_directory / "kuka_demo.yaml"] if camera_type == "demo" else []
    parameters: dict[str, object] = {}
    for path in [*paths, *inputs.params_files]:
        parameters |= merge_sections(path)
    inputs.params_files.clear()  # The nodes get the merged values, whatever a section's name.
    parameters |= inputs.parameters
    if "use_sim_time" in parameters:
        use_sim_time = str(parameters["use_sim_time"]).lower() == "true"
        parameters["use_sim_time"] = inputs.parameters["use_sim_time"] = use_sim_time
    # launch_ros cannot write an empty list, and it is the default of every list.
    parameters = {name: value for name, value in parameters.items() if value != []}

    names = split_list(parameters.get("cameras", "")) or [""]
    actions: list[Action] = []
    monitor_remappings = []
    for name, arguments in zip(names, get_camera_arguments(inputs, names), strict=True):
        if camera_type == "realsense":
            parameters.setdefault(f"{name}.camera_link".lstrip("."), f"{name or 'camera'}_link")
        if camera_type == "realsense" and inputs.get_flag("start_driver"):
            if len(names) > 1 and not arguments["serial_no"]:
                raise ValueError("Several RealSense cameras need serial_no, with one for each.")
            prefix = f"/camera/{name or 'camera'}"
            actions.append(inputs.include_realsense_driver(prefix, arguments["serial_no"]))
        remappings = get_remappings(inputs, name, arguments)
        monitor_remappings += [(f"{name}/{key}".lstrip("/"), topic) for key, topic in remappings]
        remappings += [(topic, resolve_topic(inputs, topic)) for topic in SHARED_TOPICS]
        options = {"overrides": parameters, "remappings": remappings, "subnamespace": name}
        actions.append(inputs.create_node("tracker_node", **options))
        actions += create_interaction_nodes(inputs, is_first_camera=name == names[0], **options)

    # Only separation_node is required, so that it still reports why the robot has stopped.
    actions.append(
        inputs.create_node(
            "separation_node", overrides=parameters, remappings=monitor_remappings, is_required=True
        )
    )
    actions += create_speed_scaling_nodes(inputs)
    if camera_type == "demo":
        actions += [
            inputs.create_node(executable, overrides=parameters, remappings=monitor_remappings)
            for executable in ("simulated_cell_node", "simulated_iiwa_node")
        ]
    if inputs.get_flag("rviz"):
        prefix, base = BASE_FRAMES.get(str(parameters["robot"]).lower(), ("", "base_link"))
        frame = parameters.get("cell_frame") or f"{parameters.get('robot_prefix') or prefix}{base}"
        actions.append(inputs.create_rviz("kuka_hri.rviz", str(frame)))
    return actions


def generate_launch_description() -> LaunchDescription:
    return create_launch_description(ARGUMENTS, create_actions)
