from pathlib import Path

import pytest

from puppet_pose_ros.fastdds_profile import get_profile_environment

VARIABLES = {"jazzy": "FASTRTPS_DEFAULT_PROFILES_FILE", "lyrical": "FASTDDS_DEFAULT_PROFILES_FILE"}


@pytest.mark.parametrize(("distro", "expected_variable"), VARIABLES.items())
def test_profile_variable_matches_ros_release(distro, expected_variable):
    ((name, path),) = get_profile_environment({"ROS_DISTRO": distro}).items()

    assert name == expected_variable
    assert "segment_size" in Path(path).read_text()


@pytest.mark.parametrize("variable", VARIABLES.values())
def test_existing_profile_is_not_replaced(variable):
    assert get_profile_environment({variable: "custom.xml"}) == {}
