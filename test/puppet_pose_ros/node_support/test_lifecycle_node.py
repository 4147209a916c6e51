"""Lifecycle, parameters, diagnostics and exit of the running nodes."""

import signal
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from puppet_pose import Config
from puppet_pose_ros.node_support.node_settings import CameraSettings
from puppet_pose_ros.tracking.tracker_settings import TrackerNodeSettings

NODES = ["tracker_node", "flow_node", "redetector_node"]
PARAMETER_FILE = Path(__file__).parents[3] / "config" / "puppet_pose.yaml"


def change_state(graph, node, *transition_names):
    for name in transition_names:
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        if not graph.call_service(
            ChangeState, f"{node}/change_state", transition=transition
        ).success:
            return False
    return True


def read_resident_megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_busy_nodes_exit_cleanly_on_signal(graph, demo_clip, signal_number):
    processes = [
        graph.start_node(name, parameter_file=PARAMETER_FILE, helpers=True) for name in NODES
    ]
    processes.append(graph.start_node("video_node", bounce=True, max_side=320, max_fps=15))
    graph.wait_until(lambda: int(graph.get_status().get("given_flow", 0)), "flow from flow_node")
    for name in NODES:
        assert graph.call_service(GetState, f"{name}/get_state").current_state.label == "active"

    for process in processes:
        process.send_signal(signal_number)
        assert process.stop_node(signal_number) == 0
        assert "Traceback" not in process.read_output()


def test_nodes_work_only_while_lifecycle_manager_activates_them(graph, make_camera):
    for name in NODES:
        graph.start_node(name, autostart=False, helpers=True)
    camera = make_camera(graph)
    assert graph.call_service(Trigger, "reset").message == "tracker_node is not active"
    for transitions in (["CONFIGURE"], [], ["CLEANUP", "CONFIGURE"]):
        for name in NODES:
            graph.wait_for_status("not active", name)
        pose_count = len(camera.poses)
        camera.publish_image()
        graph.spin_for(0.2)
        assert len(camera.poses) == pose_count

        assert all(change_state(graph, name, *transitions, "ACTIVATE") for name in NODES)
        camera.play_until(lambda: graph.get_status()["level"] == DiagnosticStatus.OK, "level OK")
        assert camera.wait_for_track().id
        assert all(change_state(graph, name, "DEACTIVATE") for name in NODES)
    assert all(change_state(graph, name, "INACTIVE_SHUTDOWN") for name in NODES)


@pytest.mark.parametrize("transition", ["CONFIGURE", "ACTIVATE", "CLEANUP", "DESTROY"])
def test_unavailable_transition_is_refused_and_node_keeps_tracking(camera, transition):
    assert not change_state(camera.graph, "tracker_node", transition)
    assert camera.wait_for_track().id


def test_cleanup_and_configure_cycles_do_not_grow_memory(graph, make_camera):
    process = graph.start_node("tracker_node")
    camera, sizes = make_camera(graph), []
    for _ in range(6):
        camera.wait_for_connection()
        for _ in range(30):
            camera.process_image()
        sizes.append(read_resident_megabytes(process))
        assert change_state(graph, "tracker_node", "DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE")

    # One cycle buffers 21 MB of images, besides its networks.
    assert sizes[-1] - sizes[1] < 25, sizes


@pytest.mark.parametrize(
    ("parameters", "expected_error"),
    [
        ({"max_people": 99}, "max_people must be from 1 to"),
        ({"max_peple": 3}, "'max_peple' is unknown; the nearest is 'max_people'"),
        ({"model_dir": "/no/such/directory"}, "/no/such/directory"),
        ({"parameter_file": Path("/no/such.yaml")}, "cannot read parameter file /no/such.yaml"),
    ],
)
def test_invalid_parameter_exits_with_cause(graph, parameters, expected_error):
    process = graph.start_node("tracker_node", **parameters)

    assert graph.wait_for_exit(process) == 1
    assert expected_error in process.read_output() and "Traceback" not in process.read_output()


def test_parameter_values_are_converted_to_declared_types(graph):
    graph.start_node("tracker_node", history=3, start="Manual", max_people="2", rectified=True)
    graph.wait_until(lambda: graph.get_status()["level"], "diagnostics")

    values = graph.get_parameters("tracker_node", "history", "start", "max_people", "rectified")

    assert repr(values) == "[3.0, 'manual', 2, 'true']"


def test_every_parameter_has_description_and_range(camera):
    graph = camera.graph
    names = graph.call_service(ListParameters, "tracker_node/list_parameters").result.names
    assert set(Config.get_declarations()) < set(names)
    names = sorted(set(names) - {"use_sim_time", "start_type_description_service"})

    response = graph.call_service(
        DescribeParameters, "tracker_node/describe_parameters", names=names
    )

    descriptors = {descriptor.name: descriptor for descriptor in response.descriptors}
    assert all(descriptor.description for descriptor in descriptors.values())
    assert descriptors["max_people"].integer_range[0].from_value == 1
    assert descriptors["history"].floating_point_range[0].to_value == 60
    assert descriptors["detector"].read_only
    assert "fmp" in descriptors["detector"].additional_constraints


def test_only_valid_live_parameter_changes_take_effect(camera):
    def set_parameter(name, value):
        return camera.graph.set_parameter("tracker_node", name, value)

    for name, value in [("detector", "fmp"), ("max_people", 0), ("start", "x"), ("history", 99)]:
        result = set_parameter(name, value)
        assert not result.successful and name in result.reason
    assert set_parameter("colour_weight", 2).successful
    assert set_parameter("start", "manual").successful
    assert all(camera.process_image().id == 0 for _ in range(10))
    assert set_parameter("start", "automatic").successful
    assert camera.wait_for_track().id


def test_diagnostics_report_rate_latency_and_state(camera):
    get_status = camera.graph.get_status
    camera.play_until(
        lambda: get_status().get("state") == "measured" and float(get_status()["rate_hz"]),
        "the state measured",
    )

    assert float(get_status()["latency_ms"]) > 0 and get_status()["people"] == "1"
    assert "no message has arrived on" in get_status()["calibration"]


def test_simulated_time_is_used_for_stamps_and_ages(graph, make_camera):
    graph.start_node("tracker_node", use_sim_time=True)
    reports = graph.collect_messages(DiagnosticArray, "/diagnostics")
    camera = make_camera(graph).wait_for_connection()
    clock_publisher = graph.node.create_publisher(Clock, "/clock", 1)

    def process_late_image():
        header = camera.make_header()
        now = Time(nanoseconds=camera.nanoseconds + 250_000_000)
        clock_publisher.publish(Clock(clock=now.to_msg()))
        graph.spin_for(0.02)
        camera.process_image(header=header)

    graph.wait_until(
        lambda: graph.get_status().get("stamp_to_output_ms") == "250.0",
        "an age of 250 ms",
        on_poll=process_late_image,
    )
    graph.wait_for_status("constantly 0.25 s old on arrival. usb_cam", on_poll=process_late_image)
    assert any(100 <= report.header.stamp.sec < 1000 for report in reports)


def test_example_parameter_file_holds_defaults():
    values = yaml.safe_load(PARAMETER_FILE.read_text())["/**"]["ros__parameters"]
    groups = (Config, CameraSettings, TrackerNodeSettings)
    defaults = {name: value for group in groups for name, value in vars(group()).items()}

    assert values == {name: defaults[name] for name in values}
