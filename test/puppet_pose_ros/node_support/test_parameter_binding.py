import sys
from dataclasses import dataclass

import pytest
import rclpy
from rclpy.parameter import Parameter

from puppet_pose import Config
from puppet_pose.errors import InputError
from puppet_pose.settings import Settings, declare_setting
from puppet_pose_ros.node_support.parameter_binding import (
    ParameterBinding,
    check_parameter_names,
    declare_list_parameter,
)


@dataclass(frozen=True, kw_only=True)
class BrakeSettings(Settings):
    braking_time: float = declare_setting(0.3, "Seconds.", limits=(0, 5))
    max_sides: int = declare_setting(1, "Its name is similar to video_node's max_side.")


@pytest.fixture
def create_node(ros, tmp_path, monkeypatch):
    """A function that creates a node from a parameter file's sections and further arguments."""
    nodes = []

    def create_node(parameters="{unused: 0}", *arguments, section="/**"):
        (path := tmp_path / "parameters.yaml").write_text(
            f"{section}: {{ros__parameters: {parameters}}}"
        )
        command_line = ["--ros-args", "--params-file", str(path), *arguments]
        monkeypatch.setattr(sys, "argv", ["node", *command_line])
        nodes.append(rclpy.create_node("brake_node", cli_args=command_line))
        return nodes[-1]

    yield create_node
    for node in nodes:
        node.destroy_node()


@pytest.mark.parametrize("section", ["/**", "brake_node"])
@pytest.mark.parametrize("rule", ["braking_time:=0.9", "brake_node:braking_time:=0.9"])
def test_later_source_wins_over_earlier_value_of_another_type(create_node, section, rule):
    node = create_node("{braking_time: 2}", "-p", rule, "-p", "x:braking_time:=4", section=section)

    assert ParameterBinding(node, BrakeSettings).current.braking_time == 0.9
    assert node.get_parameter("braking_time").value == 0.9


@pytest.mark.parametrize(
    ("parameters", "expected_error"),
    [
        ("{braking_time: 0.9, braking_time: 0.3}", "braking_time is given twice"),
        ("{safety: {braking_time: 0.9}}", "'safety.braking_time' is nested"),
        ("{braking: {time: 0.9}}", "the nearest is 'braking_time'"),
        ("{breaking_time: 0.9}", "the nearest is 'braking_time'"),
        ("{Braking-Time: 0.9}", "the nearest is 'braking_time'"),
        ("{braking_time: [0.9]}", "braking_time must have one value"),
        ("{braking_time: 9}", "braking_time must be from 0 to 5"),
    ],
)
def test_value_that_would_be_ignored_raises(create_node, parameters, expected_error):
    node = create_node(parameters)

    with pytest.raises(InputError, match=expected_error):
        ParameterBinding(node, BrakeSettings)
        check_parameter_names(node)


def test_parameters_of_other_nodes_are_accepted(create_node):
    node = create_node("{max_side: 9, video_device: x, cameras: [left], left: {braking_time: 1}}")
    binding = ParameterBinding(node, BrakeSettings)

    check_parameter_names(node)

    assert binding.current == BrakeSettings()


@pytest.mark.parametrize("value", ["[left, right]", "'left, right'"])
def test_list_items_can_prefix_a_group(create_node, value):
    node = create_node(f"{{arms: {value}, left: {{braking_time: 1}}, right.braking_tme: 2}}")

    names = declare_list_parameter(node, "arms", "The arms.")
    bindings = [ParameterBinding(node, BrakeSettings, prefix=f"{name}.") for name in names]

    assert [binding.current.braking_time for binding in bindings] == [1, 0.3]
    with pytest.raises(InputError, match=r"the nearest is 'right\.braking_time'"):
        check_parameter_names(node)


@pytest.mark.parametrize("groups", [(BrakeSettings, Config), (Config, BrakeSettings)])
def test_refused_atomic_change_applies_nothing(create_node, groups):
    node, changes = create_node(), []
    bindings = [ParameterBinding(node, group, changes.append) for group in groups]
    valid = Parameter("braking_time", value=1.0)

    result = node.set_parameters_atomically([valid, Parameter("start", value="never")])

    assert not result.successful and "start" in result.reason
    assert changes == [] and [each.current for each in bindings] == [group() for group in groups]
    assert node.set_parameters_atomically([valid, Parameter("start", value="manual")]).successful
    assert set(changes) == {BrakeSettings(braking_time=1), Config(start="manual")}
