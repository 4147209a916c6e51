"""puppet_pose.launch.py and its camera presets, under the real `ros2 launch`."""

import subprocess
import sys

import pytest
from ament_index_python.packages import get_packages_with_prefixes
from puppet_pose_ros.msg import UpperBodyPose

REALSENSE_LAUNCH_FILE = """
from launch import LaunchDescription
from launch.actions import ExecuteProcess, OpaqueFunction

def create_driver(context):
    print("driver arguments:", sorted(context.launch_configurations.items()), flush=True)
    script = "echo profile: $FASTDDS_DEFAULT_PROFILES_FILE$FASTRTPS_DEFAULT_PROFILES_FILE"
    return [ExecuteProcess(cmd=["sh", "-c", script], output="screen")]

def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=create_driver)])
"""


def wait_for_subscriptions(graph, topics, namespace=None):
    def list_missing_topics():
        return [
            topic
            for topic in topics
            if ((namespace or graph.namespace), "tracker_node")
            not in {
                (each.node_namespace, each.node_name)
                for each in graph.node.get_subscriptions_info_by_topic(topic)
            }
        ]

    graph.wait_until(lambda: not list_missing_topics(), f"subscriptions to {topics}")


def get_started_parameters(graph, *names):
    graph.wait_until(lambda: graph.get_status()["level"], "tracker_node to start")
    return graph.get_parameters("tracker_node", *names)


def test_demo_tracks_in_3d_with_helpers(graph, start_launch, demo_clip):
    poses = graph.collect_messages(UpperBodyPose, "pose")

    process = start_launch("demo", namespace=graph.namespace, rviz="false")

    graph.wait_until(lambda: poses and poses[-1].keypoints_3d, "a 3D pose")
    for name in ("given_flow", "given_detection"):
        graph.wait_until(lambda: int(graph.get_status().get(name, 0)), name)  # noqa: B023
    assert process.stop_node() == 0 and "died" not in process.read_output()


@pytest.mark.parametrize(
    ("file", "arguments", "expected_topics"),
    [
        (
            "realsense",
            {},
            [
                "/camera/camera/color/image_raw",
                "/camera/camera/color/camera_info",
                "/camera/camera/aligned_depth_to_color/image_raw",
            ],
        ),
        ("usb_cam", {}, ["/image_raw", "/camera_info"]),
        ("usb_cam", {"camera": "/camera1"}, ["/camera1/image_raw", "/camera1/camera_info"]),
        ("puppet_pose", {"image": "c/image/compressed"}, ["c/image/compressed", "c/camera_info"]),
    ],
)
def test_tracker_subscribes_to_driver_topics(graph, start_launch, file, arguments, expected_topics):
    start_launch(file, namespace=graph.namespace, single_node="true", **arguments)

    wait_for_subscriptions(graph, expected_topics)


@pytest.mark.parametrize("file", ["puppet_pose", "realsense", "usb_cam", "demo"])
def test_show_args_lists_shared_arguments(graph, start_launch, file):
    process = start_launch(file, "--show-args")

    assert graph.wait_for_exit(process) == 0
    for name in ("image", "params_file", "max_people", "single_node", "use_sim_time"):
        assert f"'{name}':" in process.read_output()


def test_arguments_override_node_section_of_file_in_home_directory(
    graph, start_launch, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.yaml").write_text(
        "/**: {ros__parameters: {body: full}}\n"
        "/**/tracker_node: {ros__parameters: {max_people: 1, history: 1, use_sim_time: true}}"
    )

    start_launch(
        "puppet_pose",
        namespace=graph.namespace,
        single_node="true",
        params_file="~/mine.yaml",
        detector="fmp",
        max_people=3,
        history=0.5,
        use_sim_time="false",
    )

    values = get_started_parameters(graph, "body", "max_people", "history", "use_sim_time")
    assert values == ["full", 3, 0.5, False]


@pytest.mark.parametrize(
    ("arguments", "package", "expected_error"),
    [
        ({"params_file": "no_such.yaml"}, None, "no_such.yaml: No such file"),
        ({"use_sim_time": "maybe"}, None, "use_sim_time must be true or false"),
        ({"rviz": "true"}, "rviz2", "-rviz2`, or launch with rviz:=false"),
        ({"start_driver": "true"}, "realsense2_camera", "-realsense2-camera`"),
    ],
)
def test_launch_fails_before_starting_any_process(
    graph, start_launch, arguments, package, expected_error
):
    if package in get_packages_with_prefixes():
        pytest.skip(f"{package} is installed")

    process = start_launch("realsense", namespace=graph.namespace, **arguments)

    assert graph.wait_for_exit(process) == 1
    assert expected_error in process.read_output()
    assert "process started" not in process.read_output()


def test_two_includes_track_their_own_cameras(graph, start_launch, write_parent_launch):
    includes = [
        f"include_launch('realsense', camera='/{side}/rs', namespace='{side}', single_node='true')"
        for side in ("left", "right")
    ]

    start_launch(write_parent_launch(f"PushRosNamespace('{graph.namespace}')", *includes))

    for side in ("left", "right"):
        topics = [f"/{side}/rs/{name}/image_raw" for name in ("color", "aligned_depth_to_color")]
        wait_for_subscriptions(graph, topics, f"{graph.namespace}/{side}")


def test_include_keeps_parent_sim_time_and_ignores_parent_arguments(
    graph, start_launch, write_parent_launch
):
    parent = write_parent_launch(
        "DeclareLaunchArgument('history', default_value='shell_history.txt')",
        "SetParameter('use_sim_time', True)",
        f"PushRosNamespace('{graph.namespace}')",
        "include_launch('usb_cam', single_node='true', outline='on')",
        "DeclareLaunchArgument('rviz', default_value='parent_default')",
        "LogInfo(msg=['rviz is ', LaunchConfiguration('rviz')])",
    )

    process = start_launch(parent, flow_patience="never")

    values = get_started_parameters(graph, "use_sim_time", "history", "flow_patience", "outline")
    assert values == [True, 2.0, 0.08, True]
    graph.wait_for_output(process, "rviz is parent_default")


def test_realsense_driver_and_rviz_receive_their_arguments(
    graph, start_launch, install_mock_package
):
    install_mock_package(
        "realsense2_camera", {"share/realsense2_camera/launch/rs_launch.py": REALSENSE_LAUNCH_FILE}
    )
    install_mock_package("rviz2", {"lib/rviz2/rviz2": '#!/bin/sh\necho "$@"\n'})

    process = start_launch(
        "realsense",
        namespace=graph.namespace,
        camera="/cell/d435",
        start_driver="true",
        serial_no="012345",
        single_node="true",
        rviz="true",
    )

    graph.wait_for_output(process, "config/fastdds_large_images.xml")
    graph.wait_for_output(process, f"puppet_pose.rviz -f {graph.namespace[1:]}/puppet_view")
    expected_arguments = {
        "align_depth.enable": "true",
        "camera_name": "d435",
        "camera_namespace": "/cell",
        "enable_sync": "true",
        "serial_no": "'012345'",
    }
    assert f"driver arguments: {list(expected_arguments.items())}" in process.read_output()


def test_launch_modules_do_not_import_library(start_launch):
    script = "import sys, puppet_pose_ros.tracker_launch; assert 'puppet_pose' not in sys.modules"

    subprocess.run([sys.executable, "-c", script], check=True)
