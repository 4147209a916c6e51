"""What the launch files share: arguments, nodes, RViz and the RealSense driver.

`ros2 launch` runs under the system's Python, so this module must not import `puppet_pose`.
"""

import os
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_share_path,
)
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    ResetLaunchConfigurations,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from puppet_pose_ros.fastdds_profile import get_profile_environment
from puppet_pose_ros.parameter_files import read_sections

PACKAGE = "puppet_pose_ros"
FLAG_CHOICES = ("true", "false", "True", "False")


@dataclass(frozen=True)
class LaunchArgument:
    default: str
    description: str
    choices: Sequence[str] | None = None
    is_parameter: bool = False
    """Whether a value that is not empty is passed to the nodes as the parameter of this name."""


def describe_parameter(description: str) -> LaunchArgument:
    """Return an argument that takes precedence over `params_file` when it is given."""
    return LaunchArgument("", f"{description} Empty: from params_file.", is_parameter=True)


COMMON_ARGUMENTS = {
    "namespace": LaunchArgument("", "The namespace of the nodes and their topics."),
    "params_file": LaunchArgument("", "A ROS parameter file, like those in config/."),
    "use_sim_time": describe_parameter("true follows /clock."),
}


class LaunchInputs:
    """The arguments of one run of a launch file, and the actions that depend on them.

    A method that needs a missing package raises at once, before any process has been started.
    """

    def __init__(self, context: LaunchContext, arguments: Mapping[str, LaunchArgument]) -> None:
        self._context = context
        given = context.launch_configurations
        self.arguments: dict[str, str] = {name: given[name] for name in arguments}
        names = [name for name, argument in arguments.items() if argument.is_parameter]
        names += [name for name in _list_include_arguments(context) if name not in arguments]
        self.parameters: dict[str, Any] = {name: given[name] for name in names if given[name]}
        """The parameters given as arguments: declared ones, and any passed to this very file."""
        if "use_sim_time" in self.parameters:
            if (text := self.parameters["use_sim_time"]).lower() not in FLAG_CHOICES:
                raise ValueError(f"use_sim_time must be true or false, not {text!r}")
            self.parameters["use_sim_time"] = text.lower() == "true"

        parent = "" if given["namespace"].startswith("/") else given.get("ros_namespace", "")
        self.namespace = "/" + "/".join(filter(None, f"{parent}/{given['namespace']}".split("/")))
        """Absolute, with the namespace that a parent launch file has pushed."""

        self.params_files: list[Path] = []
        if given["params_file"]:
            self.params_files.append(Path(given["params_file"]).expanduser().absolute())
            read_sections(self.params_files[0])

    def get_flag(self, name: str) -> bool:
        return self.arguments[name].lower() == "true"

    def create_node(
        self,
        executable: str,
        *,
        defaults: Sequence[Path | Mapping[str, object]] = (),
        overrides: Mapping[str, object] | None = None,
        remappings: Sequence[tuple[str, str]] = (),
        subnamespace: str = "",
        is_required: bool = False,
        respawn: bool = False,
    ) -> Node:
        """Return one of this package's nodes. If it `is_required`, its exit ends the launch.

        In rising precedence, its parameters are `defaults`, `params_file`, the launch arguments
        and `overrides`.
        """
        sources = [*defaults, *self.params_files, self.parameters | dict(overrides or {})]
        return Node(
            package=PACKAGE,
            executable=executable,
            name=executable,
            namespace=f"{self.namespace}/{subnamespace}".replace("//", "/").rstrip("/") or "/",
            parameters=[source for source in sources if source],
            remappings=remappings,
            output="screen",
            on_exit=Shutdown() if is_required else None,
            respawn=respawn,
        )

    def create_rviz(self, config_name: str, fixed_frame: str) -> Node:
        """Return RViz with a configuration from rviz/."""
        find_package("rviz2", "rviz:=false")
        config_path = get_package_share_path(PACKAGE) / "rviz" / config_name
        sim_time = {
            name: value for name, value in self.parameters.items() if name == "use_sim_time"
        }
        return Node(
            package="rviz2",
            executable="rviz2",
            name="rviz",
            namespace=self.namespace,
            arguments=["-d", str(config_path), "-f", fixed_frame],
            parameters=[source for source in (*self.params_files, sim_time) if source],
            output="screen",
        )

    def include_realsense_driver(self, topic_prefix: str, serial_number: str = "") -> Action:
        """Return realsense2_camera with aligned depth, publishing under `topic_prefix`.

        Only its own launch file turns the infrared and IMU streams off.
        """
        share_path = find_package("realsense2_camera", "start_driver:=false")
        namespace, _, name = topic_prefix.rstrip("/").rpartition("/")
        if not topic_prefix.startswith("/"):
            namespace = f"{self.namespace.rstrip('/')}/{namespace}".rstrip("/")
        driver_arguments = {
            "camera_namespace": namespace or "/",
            "camera_name": name,
            "serial_no": f"'{serial_number}'",  # The quotes keep a number a string.
            "align_depth.enable": "true",
            "enable_sync": "true",
        }
        environment = get_profile_environment(self._context.environment)
        source = PythonLaunchDescriptionSource(str(share_path / "launch" / "rs_launch.py"))
        return GroupAction(
            [
                ResetLaunchConfigurations(),
                *(SetEnvironmentVariable(*item) for item in environment.items()),
                IncludeLaunchDescription(source, launch_arguments=driver_arguments.items()),
            ]
        )


def create_launch_description(
    arguments: Mapping[str, LaunchArgument], create_actions: Callable[[LaunchInputs], list[Action]]
) -> LaunchDescription:
    """Declare `arguments` and `COMMON_ARGUMENTS`, in a scope that hides them from a parent file."""
    arguments = dict(arguments) | {
        name: argument for name, argument in COMMON_ARGUMENTS.items() if name not in arguments
    }
    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=argument.default,
            description=argument.description,
            choices=argument.choices,
        )
        for name, argument in arguments.items()
    ]
    actions = OpaqueFunction(
        function=lambda context: create_actions(LaunchInputs(context, arguments))
    )
    return LaunchDescription([GroupAction([*declarations, actions])])


def get_camera_remappings(image: str, camera_info: str, depth: str) -> list[tuple[str, str]]:
    """Return the remappings of a camera's topics. An empty `camera_info` is beside `image`."""
    prefix, slash, _ = image.removesuffix("/compressed").rpartition("/")
    camera_info = camera_info or f"{prefix}{slash}camera_info"
    return [("image", image), ("camera_info", camera_info), ("depth", depth)]


def find_package(package: str, alternative: str) -> Path:
    """Return a package's share directory, or raise with the launch argument that avoids it."""
    try:
        share_path: Path = get_package_share_path(package)
    except PackageNotFoundError:
        debian_name = (
            f"ros-{os.environ.get('ROS_DISTRO', '$ROS_DISTRO')}-{package.replace('_', '-')}"
        )
        raise RuntimeError(
            f"The package {package} is not installed. Install it with "
            f"`sudo apt install {debian_name}`, or launch with {alternative}."
        ) from None
    return share_path


def _list_include_arguments(context: LaunchContext) -> list[str]:
    """Return the names passed to this file, by `ros2 launch` or by the file that includes it.

    launch stores them together with every argument of every parent file, so only the include
    action can tell them apart, and only the call stack leads to that action.
    """
    for frame, _ in traceback.walk_stack(None):
        if isinstance(action := frame.f_locals.get("entity"), IncludeLaunchDescription):
            return [
                perform_substitutions(context, normalize_to_list_of_substitutions(name))
                for name, _ in action.launch_arguments
            ]
    return [name for name, value in context.launch_configurations.items() if isinstance(value, str)]
