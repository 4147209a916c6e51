"""kuka_hri.launch.py under the real `ros2 launch`."""

import pytest
from ament_index_python.packages import get_packages_with_prefixes
from puppet_pose_ros.msg import Separation

NODE = "separation_node"


def get_started_parameters(graph, node, *names):
    graph.wait_until(lambda: graph.get_status(node)["level"], f"{node} to start")
    return graph.get_parameters(node, *names)


def test_demo_runs_without_hardware(graph, start_launch):
    results = graph.collect_messages(Separation, "separation", 1)

    process = start_launch("kuka_hri", namespace=graph.namespace, camera="demo", rviz="false")

    graph.wait_until(lambda: results and results[-1].speed_scale > 0, "the robot to run")
    assert process.stop_node() == 0 and "died" not in process.read_output()


def test_arguments_override_file_whose_sections_reach_all_nodes(
    graph, start_launch, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.yaml").write_text(
        "separation_node: {ros__parameters: {stopping_time: .7, cell_max_x: 9, tool_length: 1}}\n"
        "/**: {ros__parameters: {zones: [a], a: {action_type: wall, points: '[[1, 0], [1, 2]]'}}}"
    )

    start_launch(
        "kuka_hri",
        namespace=graph.namespace,
        start_driver="false",
        rviz="false",
        params_file="~/mine.yaml",
        robot="kuka_drivers",
        camera_pose="2 0 1.5 0 0.4 3.14",
        cell_max_x=3,
    )

    values = get_started_parameters(
        graph, NODE, "stopping_time", "cell_max_x", "camera_link", "a.points"
    )
    assert values == [0.7, 3, "camera_link", "[[1, 0], [1, 2]]"]
    values = get_started_parameters(graph, "tracker_node", "max_people", "robot", "tool_length")
    assert values == [4, "kuka_drivers", 1]
    graph.wait_for_status("align_depth.enable", NODE)


def test_each_camera_gets_tracker_and_monitor_subscribes_to_all(graph, start_launch):
    start_launch(
        "kuka_hri",
        namespace=graph.namespace,
        camera="other",
        rviz="false",
        cameras="left,right",
        image="one/rgb,two/rgb",
    )

    def list_subscribers(topic):
        infos = graph.node.get_subscriptions_info_by_topic(topic)
        return {f"{x.node_namespace}/{x.node_name}".removeprefix(graph.namespace) for x in infos}

    for side, topics in (("left", ["one/rgb", "left/depth"]), ("right", ["two/camera_info"])):
        expected = {f"/{NODE}", f"/{side}/tracker_node"}
        for topic in topics:
            graph.wait_until(lambda: list_subscribers(topic) == expected, topic)  # noqa: B023
        assert f"/{NODE}" in list_subscribers(f"{side}/poses")


def test_include_keeps_parent_sim_time_and_ignores_parent_arguments(
    graph, start_launch, write_parent_launch
):
    parent = write_parent_launch(
        "DeclareLaunchArgument('stopping_time', default_value='0.01')",
        "SetParameter('use_sim_time', True)",
        f"PushRosNamespace('{graph.namespace}')",
        "include_launch('kuka_hri', camera='other', rviz='false', reaction_time='0.2')",
    )

    start_launch(parent)

    values = get_started_parameters(graph, NODE, "use_sim_time", "stopping_time", "reaction_time")
    assert values == [True, 0.3, 0.2]


@pytest.mark.parametrize(
    ("arguments", "package", "expected_error"),
    [
        ({"params_file": "no_such.yaml"}, None, "no_such.yaml: No such file"),
        ({"cameras": "a,b", "image": "one"}, None, "image must have 2 value"),
        ({"rviz": "true"}, "rviz2", "launch with rviz:=false"),
        ({"start_driver": "true"}, "realsense2_camera", "-realsense2-camera`"),
    ],
)
def test_launch_fails_before_starting_any_process(
    graph, start_launch, arguments, package, expected_error
):
    if package in get_packages_with_prefixes():
        pytest.skip(f"{package} is installed")

    process = start_launch("kuka_hri", **{"rviz": "false", "start_driver": "false", **arguments})

    assert graph.wait_for_exit(process) == 1
    assert expected_error in process.read_output()
    assert "process started" not in process.read_output()


def test_show_args_lists_cell_and_controller_arguments(graph, start_launch):
    process = start_launch("kuka_hri", "--show-args")

    assert graph.wait_for_exit(process) == 0
    for name in ("camera_pose", "cameras", "controller", "moveit", "params_file", "use_sim_time"):
        assert f"'{name}':" in process.read_output()
