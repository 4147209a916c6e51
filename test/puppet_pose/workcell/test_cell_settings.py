"""The values that users type: bounds, the camera's pose and zones."""

import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.workcell.camera_mount import MountSettings, parse_camera_pose
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.zones import ZoneAction, parse_zones


@pytest.mark.parametrize(
    "changes",
    [{"cell_min_x": 3}, {"stopping_time": -1}, {"stopping_time": "nan"}, {"robot": "ur5"}],
)
def test_invalid_setting_is_refused_by_name(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        CellSettings(**changes)


@pytest.mark.parametrize(
    ("changes", "expected_frame"),
    [
        ({"robot": "lbr"}, "lbr_link_0"),
        ({"robot": "description"}, "base_link"),
        ({"robot": "lbr", "cell_frame": "/world"}, "world"),
    ],
)
def test_cell_frame_defaults_to_robot_base(changes, expected_frame):
    assert CellSettings(**changes).frame == expected_frame


@pytest.mark.parametrize("text", ["2 0 1.5 0 0.5 3.1415927", "[2, 0, 1.5, 0, 0.5, 3.1415927]"])
def test_positive_pitch_tilts_optical_axis_down(text):
    transform = parse_camera_pose(text)

    assert transform[:3, 3] == pytest.approx((2, 0, 1.5))
    assert transform[:3, 2] == pytest.approx((-np.cos(0.5), 0, -np.sin(0.5)), abs=1e-6)
    assert transform[:3, 0] == pytest.approx((0, 1, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "link", "expected_error"),
    [
        ("2 0 1.5", "a", "six numbers"),
        ("2,5 0 1,5 0 0 0", "a", "six numbers"),
        ("2 0 nan 0 0 0", "a", "six numbers"),
        ("2 0 1.5 0 25 180", "a", "radians"),
        ("2000 0 1500 0 0 0", "a", "meters"),
        ("2 0 1.5 0 0 0", "", "camera_link"),
    ],
)
def test_invalid_camera_pose_is_refused(text, link, expected_error):
    with pytest.raises(InputError, match=expected_error):
        MountSettings(camera_pose=text, camera_link=link).compute_transform()


def test_zones_are_parsed_from_nav2_layout():
    fence, circle = parse_zones(
        {
            "zones": ["a", "b"],
            "a.action_type": "Fence",
            "a.points": "[[0, 1], [2, 1]]",
            "b.type": "circle",
            "b.action_type": "material",
            "b.points": "[1, 1]",
            "b.radius": "0.5",
        }
    )

    assert (fence.action, fence.points.tolist()) == (ZoneAction.WALL, [[0, 1], [2, 1]])
    assert circle.contains_point((1.4, 1.0)) and not circle.contains_point((1.4, 1.4))


@pytest.mark.parametrize(
    ("action", "points", "expected_error"),
    [
        ("", "[[0, 0], [1, 1]]", "a.action_type"),
        ("stop", "[[0, 0], [1, 1]]", "a.action_type"),
        ("material", "[[0, 0], [1, 1]]", "a.points"),
        ("wall", "[[0, 0], [1]]", "a.points"),
        ("wall", "[[0, 0], [1500, 0]]", "meters"),
        ("wall", "[[0, 0], [NaN, 0]]", "a.points"),
        ("wall", "5", "a.points"),
    ],
)
def test_invalid_zone_is_refused_by_name(action, points, expected_error):
    with pytest.raises(InputError, match=expected_error):
        parse_zones({"zones": "a", "a.action_type": action, "a.points": points})
