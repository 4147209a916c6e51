"""`ros2 launch` as a process, and mock packages in place of RViz and camera drivers."""

import os
import shutil

import pytest


@pytest.fixture
def start_launch(graph):
    """A function that launches one of the package's files by name, or any file by its path."""
    pytest.importorskip("launch_ros", reason="the portable ROS 2 has no launch")

    def start_launch(file, *options, **arguments):
        target = ["puppet_pose_ros", f"{file}.launch.py"] if isinstance(file, str) else [str(file)]
        pairs = [f"{name}:={value}" for name, value in arguments.items()]
        return graph.start_process(
            [shutil.which("ros2"), "launch", "-n", *options, *target, *pairs]
        )

    return start_launch


@pytest.fixture
def write_parent_launch(tmp_path):
    """A function that writes a launch file from Python expressions, one for each action."""

    def write_parent_launch(*actions):
        (path := tmp_path / "parent.launch.py").write_text(f"""
from ament_index_python.packages import get_package_share_path
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter

def include_launch(name, **arguments):
    path = get_package_share_path("puppet_pose_ros") / "launch" / f"{{name}}.launch.py"
    return IncludeLaunchDescription(str(path), launch_arguments=arguments.items())

def generate_launch_description():
    return LaunchDescription([{", ".join(actions)}])
""")
        return path

    return write_parent_launch


@pytest.fixture
def install_mock_package(tmp_path, monkeypatch):
    """A function that installs a package with these files, relative to its prefix."""

    def install_mock_package(name, files):
        prefix = tmp_path / name
        for relative_path, text in {
            f"share/ament_index/resource_index/packages/{name}": "",
            **files,
        }.items():
            (path := prefix / relative_path).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)
        (prefix / "share" / name).mkdir(exist_ok=True)
        monkeypatch.setenv("AMENT_PREFIX_PATH", f"{prefix}:{os.environ['AMENT_PREFIX_PATH']}")

    return install_mock_package
