import subprocess
import sys

import pytest

from puppet_pose import PuppetPoseError
from puppet_pose_ros.interaction.optional_messages import import_messages


@pytest.mark.parametrize("package", ["absent_msgs", "std_msgs"], ids=["missing", "too_old"])
def test_missing_message_names_the_package_to_install(monkeypatch, package):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")

    with pytest.raises(PuppetPoseError, match=f"apt install ros-jazzy-{package[:-5]}-msgs"):
        import_messages(package, "SpeedScalingFactor")


def test_importing_the_nodes_imports_no_optional_package():
    nodes = ("speed_scaling", "collision_objects", "ros4hri", "interaction", "tracker")
    imports = ", ".join(f"puppet_pose_ros.nodes.{name}_node" for name in nodes)

    output = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {imports}; print(*sys.modules)"], text=True
    )

    assert not {"control_msgs", "moveit_msgs", "hri_msgs"} & set(output.split())
