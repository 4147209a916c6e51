"""separation_node alone, with a rendered cell in place of the camera, the tracker and the robot."""

import math
import time
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from puppet_pose_ros.msg import (
    CellEvent,
    CellPersonArray,
    CellStatus,
    ObstacleArray,
    Separation,
    UpperBodyPose,
    UpperBodyPoseArray,
)
from puppet_pose_ros.srv import AcceptObstacle
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Float64, Header, String
from std_srvs.srv import SetBool, Trigger
from tf2_ros import TransformBroadcaster
from visualization_msgs.msg import MarkerArray

from puppet_pose.workcell.event_log import read_events
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.iiwa import (
    compute_link_poses,
    compute_working_angles,
    create_robot_solid,
)
from puppet_pose.workcell.simulation.pose_simulator import PoseSimulator
from puppet_pose.workcell.simulation.sensor import CameraSpec, SimulatedSensor
from puppet_pose.workcell.simulation.solids import Box, Room
from puppet_pose_ros.conversions.image_messages import camera_to_message, image_to_message
from puppet_pose_ros.conversions.pose_messages import pose_to_message
from puppet_pose_ros.subscribers.transform_lookup import transform_to_message

NODE = "separation_node"
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LINK_POSES = compute_link_poses(compute_working_angles(0.0))
TOOL_TIP = LINK_POSES["lbr_link_ee"] @ (0, 0, 0.4, 1)
LOAD = Box(tuple(TOOL_TIP[:3] - 0.15), tuple(TOOL_TIP[:3] + 0.15))
TOTE = Box.from_footprint((0.0, -1.0), (0.5, 0.4, 0.3))
SLOW_MACHINE_PARAMETERS = {"input_timeout": 2.0, "frozen_timeout": 5.0, "max_age": 5.0}
SPECS = {"": CameraSpec(), "a": CameraSpec(), "b": CameraSpec(position=(-2.4, -4.7, 2.3), yaw=63)}


class FakeCamera:
    def __init__(self, graph, name):
        prefix, create_publisher = f"{name}/" * bool(name), graph.node.create_publisher
        self.frame_id = self.depth_frame_id = f"optical_{name}"
        self.sensor = SimulatedSensor(SPECS[name], Room(), np.random.default_rng(0))
        self.tracker = PoseSimulator(np.random.default_rng(0))
        self.image, self.depth = (
            create_publisher(Image, prefix + x, 2) for x in ("image", "depth")
        )
        self.info = create_publisher(CameraInfo, f"{prefix}camera_info", 2)
        self.poses = create_publisher(UpperBodyPoseArray, f"{prefix}poses", 2)

    def publish_frame(self, stamp, props, states):
        solids = [create_robot_solid(LINK_POSES), *(state.solid for state in states)]
        capture, geometry = self.sensor.capture_images(props, solids), self.sensor.geometry
        header = Header(stamp=stamp, frame_id=self.frame_id)
        self.info.publish(camera_to_message(geometry.camera, geometry.size, header))
        self.image.publish(image_to_message(capture.color, "bgr8", header))
        depth_header = Header(stamp=stamp, frame_id=self.depth_frame_id)
        self.depth.publish(image_to_message(capture.depth, "16UC1", depth_header))
        poses = self.tracker.simulate_poses(states, geometry, capture.true_depth, time.monotonic())
        people = [pose_to_message(header, pose) for pose in poses]
        self.poses.publish(UpperBodyPoseArray(header=header, people=people, watching=True))


class FakeCell:
    """Starts the node with each camera's pose as a parameter, and frame names of its own."""

    def __init__(self, graph, camera_names=("",), **parameters):
        self.graph, self.props, self.actors = graph, [], []
        self.prefix = f"{graph.namespace[1:]}_"
        self.cameras = {name: FakeCamera(graph, name) for name in camera_names}
        for name, camera in self.cameras.items():
            camera.frame_id = camera.depth_frame_id = self.prefix + camera.frame_id
            mount = {
                "pose": SPECS[name].pose_text,
                "link": camera.frame_id,
                "link_is_optical": True,
            }
            parameters |= {f"{name}.camera_{k}".lstrip("."): value for k, value in mount.items()}
        self.results = graph.collect_messages(Separation, "separation", 1)
        self._broadcaster = TransformBroadcaster(graph.node)
        defaults = {"robot": "lbr", "robot_prefix": self.prefix, **SLOW_MACHINE_PARAMETERS}
        # The delays of a busy machine must not enlarge the protective distance.
        defaults |= {"human_speed": 0.0, "robot_speed": 0.0, "intrusion_distance": 0.8}
        self.process = graph.start_node(NODE, **defaults | parameters)

    def publish_frame(self):
        stamp = self.graph.node.get_clock().now().to_msg()
        transforms = [
            transform_to_message(
                stamp, f"{self.prefix}link_0", name.replace("lbr_", self.prefix), x
            )
            for name, x in LINK_POSES.items()
            if name != "lbr_link_0"
        ]
        self._broadcaster.sendTransform(transforms)
        states = [actor.compute_state(0.0) for actor in self.actors]
        for camera in self.cameras.values():
            camera.publish_frame(stamp, self.props, states)

    def play_until(self, condition, description):
        return self.graph.wait_until(
            condition, description, on_poll=self.publish_frame, period=0.04
        )

    def play_until_reason(self, reason):
        self.results.clear()
        self.play_until(lambda: self.results and self.results[-1].reason == reason, reason)
        return self.results[-1]

    def call_service(self, service_type, name, **fields):
        return self.graph.call_service(service_type, name, on_poll=self.publish_frame, **fields)

    def learn_scene(self):
        self.play_until_reason("no_scene")
        self.play_until(lambda: self.call_service(Trigger, "learn_scene").success, "learn_scene")
        self.play_until_reason("clear")
        return self


@pytest.fixture(scope="module")
def module_cell(make_graph, tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.jsonl"
    with make_graph() as graph:
        cell = FakeCell(graph, event_file=str(path)).learn_scene()
        cell.event_path = path
        yield cell


@pytest.fixture
def cell(module_cell):
    """An empty cell that runs, which the module's tests share."""
    module_cell.props, module_cell.actors = [], []
    module_cell.call_service(Trigger, "acknowledge")
    module_cell.play_until_reason("clear")
    return module_cell


def test_person_stops_robot_and_appears_on_every_topic(cell):
    people = cell.graph.collect_messages(CellPersonArray, "cell_people", 1)
    markers = cell.graph.collect_messages(MarkerArray, "cell_markers", 1)
    scales = cell.graph.collect_messages(Float64, "speed_scale", 1)
    assert cell.results[-1].distance == math.inf

    cell.actors = [Actor((0.0, -1.1)).wait(1)]
    result = cell.play_until(lambda: cell.results[-1].person_id and cell.results[-1], "a person")

    assert (result.speed_scale, result.reason) == (0, "too_close")
    assert result.header.frame_id == f"{cell.prefix}link_0"
    assert 0.4 < result.distance < 0.9 and result.body_point.y < -0.6
    cell.play_until(lambda: scales and scales[-1].data == 0, "speed_scale 0")
    cell.play_until(lambda: people and people[-1].people, "cell_people")
    assert people[-1].people[0].position.y == pytest.approx(-1.1, abs=0.1)
    expected_names = {"cell", "robot", "people", "occupancy", "entrances", "gap", "status"}
    cell.play_until(
        lambda: markers and expected_names <= {marker.ns for marker in markers[-1].markers},
        "markers",
    )


def test_tote_is_published_logged_and_can_be_accepted(cell):
    obstacles = cell.graph.collect_messages(ObstacleArray, "obstacles", 1)
    cell.props = [TOTE]
    cell.play_until(
        lambda: obstacles and any(x.age > 1.2 for x in obstacles[-1].obstacles), "a tote"
    )

    assert not cell.call_service(AcceptObstacle, "accept_obstacle", id=9999).success
    assert cell.call_service(
        AcceptObstacle, "accept_obstacle", id=obstacles[-1].obstacles[0].id
    ).success
    cell.play_until_reason("clear")

    events = cell.graph.collect_messages(CellEvent, "cell_events", LATCHED)
    cell.play_until(
        lambda: events and events[-1].event == "resume" and events[-1].cause == "obstacle",
        "the resume",
    )
    assert events[-1].duration > 1 and events[-1].position.y == pytest.approx(-0.9, abs=0.3)
    assert read_events(cell.event_path)[-1].duration == events[-1].duration
    assert "Stopped (too_close)" in cell.process.read_output()


def test_hold_service_stops_robot_and_collaborate_is_off_by_default(cell):
    statuses = cell.graph.collect_messages(CellStatus, "cell_status", 1)

    assert not cell.call_service(SetBool, "collaborate", data=True).success
    assert cell.call_service(SetBool, "hold", data=True).success

    assert cell.play_until_reason("held").speed_scale == 0
    cell.play_until(lambda: statuses and statuses[-1].is_held, "is_held")
    assert cell.call_service(SetBool, "hold", data=False).success


def test_check_cell_and_diagnostics_report_coverage_and_offset(cell):
    response = cell.call_service(Trigger, "check_cell")

    assert response.success and "100%" in response.message
    cell.play_until(lambda: cell.graph.get_status(NODE).get("coverage") == "1.00", "coverage")
    assert float(cell.graph.get_status(NODE)["robot_offset"]) < 0.1


def test_larger_tool_at_run_time_includes_load(cell):
    cell.props = [LOAD]
    cell.play_until_reason("too_close")

    for name, value in (("tool_length", 0.5), ("tool_radius", 0.3)):
        assert cell.graph.set_parameter(NODE, name, value).successful

    cell.play_until_reason("clear")
    assert not cell.graph.set_parameter(NODE, "stopping_time", 0.1).successful
    for name, value in (("tool_length", 0.2), ("tool_radius", 0.08)):
        cell.graph.set_parameter(NODE, name, value)


def test_attached_object_is_part_of_robot_until_detached(cell):
    moveit = pytest.importorskip("moveit_msgs.msg")
    from shape_msgs.msg import SolidPrimitive

    publisher = cell.graph.node.create_publisher(
        moveit.PlanningScene, "monitored_planning_scene", 1
    )
    attached = moveit.AttachedCollisionObject(link_name=f"{cell.prefix}link_ee")
    attached.object.id, attached.object.header.frame_id = "box", f"{cell.prefix}link_0"
    attached.object.pose.position = Point(x=TOOL_TIP[0], y=TOOL_TIP[1], z=TOOL_TIP[2])
    attached.object.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[0.33] * 3)]
    attached.object.primitive_poses = [Pose()]
    scene = moveit.PlanningScene(is_diff=True)
    scene.robot_state.attached_collision_objects = [attached]
    cell.props = [LOAD]
    cell.play_until_reason("too_close")
    cell.play_until(publisher.get_subscription_count, "the subscription")

    publisher.publish(scene)
    cell.play_until_reason("clear")
    attached.object.operation = moveit.CollisionObject.REMOVE
    publisher.publish(scene)
    cell.play_until_reason("too_close")


def test_unaligned_depth_stops_robot(cell):
    camera = cell.cameras[""]

    camera.depth_frame_id = "depth_optical_frame"
    result = cell.play_until_reason("depth_stale")
    camera.depth_frame_id = camera.frame_id

    assert result.speed_scale == 0 and "align" in result.detail


def test_oversized_poses_are_refused_before_deserializing(cell, monkeypatch):
    publisher = cell.cameras[""].poses
    data = serialize_message(UpperBodyPoseArray(people=[UpperBodyPose()] * 1500))
    monkeypatch.setattr(
        cell.cameras[""], "poses", SimpleNamespace(publish=lambda _: publisher.publish(data))
    )

    cell.play_until(lambda: "the limit is" in cell.results[-1].detail, "the refusal")

    assert (cell.results[-1].reason, cell.results[-1].speed_scale) == ("tracker_stale", 0)


def test_second_publisher_of_scale_stops_robot(cell):
    publisher = cell.graph.node.create_publisher(Float64, "speed_scale", 1)
    cell.graph.wait_for_status("2 publishers", NODE, on_poll=cell.publish_frame)
    assert cell.results[-1].reason != "duplicate_publisher"

    cell.graph.wait_until(
        lambda: cell.results[-1].reason == "duplicate_publisher",
        "duplicate_publisher",
        on_poll=lambda: [cell.publish_frame(), publisher.publish(Float64(data=1.0))],
    )

    assert cell.results[-1].speed_scale == 0
    cell.graph.node.destroy_publisher(publisher)


def test_deactivated_node_publishes_zero(cell):
    def change_state(transition):
        transition = Transition(id=transition)
        assert cell.call_service(ChangeState, f"{NODE}/change_state", transition=transition).success

    change_state(Transition.TRANSITION_DEACTIVATE)
    assert cell.play_until_reason("inactive").speed_scale == 0
    change_state(Transition.TRANSITION_ACTIVATE)
    cell.play_until_reason("clear")


def test_two_cameras_give_one_list_of_people_and_survive_losing_one(graph):
    cell = FakeCell(graph, ("a", "b"), cameras="a,b").learn_scene()
    people = graph.collect_messages(CellPersonArray, "cell_people", 1)
    statuses = graph.collect_messages(CellStatus, "cell_status", 1)

    cell.actors = [Actor((-1.0, 2.6)).wait(1)]
    cell.play_until(
        lambda: people and [p.cameras for p in people[-1].people] == [["a", "b"]], "one person"
    )
    del cell.cameras["b"]
    cell.play_until(lambda: statuses and statuses[-1].failed_cameras == ["b"], "b to fail")

    cell.play_until(lambda: cell.results[-1].speed_scale > 0, "the robot to run")


def test_robot_description_and_wall_zone_come_from_parameters(graph):
    cylinder = '<geometry><cylinder radius="0.13" length="0.3"/></geometry>'
    shape = f'<collision><origin xyz="0 0 0.1"/>{cylinder}</collision>'
    links = "".join(f'<link name="link_{index}">{shape}</link>' for index in range(8))
    joints = "".join(
        f'<joint name="j{index}" type="continuous"><parent link="link_{index}"/>'
        f'<child link="link_{index + 1}"/></joint>'
        for index in range(7)
    )
    zone = {"fence.action_type": "wall", "fence.points": "[[-6, -0.9], [6, -0.9]]"}
    frame = f"{graph.namespace[1:]}_link_0"
    cell = FakeCell(graph, robot="description", cell_frame=frame, zones="fence", **zone)
    cell.play_until(
        lambda: cell.results and "URDF" in cell.results[-1].detail, "the URDF to be missed"
    )

    publisher = graph.node.create_publisher(String, "robot_description", LATCHED)
    publisher.publish(String(data=f'<robot name="arm">{links}{joints}</robot>'))
    cell.learn_scene()
    # The nearer person is behind the fence, and far enough from it for their noisy joints.
    cell.actors = [Actor((0.0, -1.7)).wait(1), Actor((0.0, 2.2)).wait(1)]

    def get_result_for_unfenced_person():
        result = cell.results[-1]
        return result.person_id and result.body_point.y > 0 and result

    result = cell.play_until(get_result_for_unfenced_person, "the unfenced person to be closest")
    assert result.robot_part.startswith(("link_", "tool"))


@pytest.mark.parametrize(
    ("lines", "expected_error"),
    [
        pytest.param(["stopping_time: 0.9", "stopping_time: 0.3"], "stopping_time", id="twice"),
        pytest.param(["safety:", "  stopping_time: 0.9"], "stopping_time", id="nested"),
        pytest.param(["stoping_time: 0.9"], "stopping_time", id="misspelt"),
        pytest.param(["zones: [fence]"], "fence.action_type", id="zone_without_parameters"),
        pytest.param(
            ["cameras: [a]", "camera_pose: 1 0 1 0 0 0", "camera_link: c"],
            "NAME.camera_pose",
            id="pose_of_no_camera",
        ),
    ],
)
def test_ambiguous_parameter_file_is_refused(graph, tmp_path, lines, expected_error):
    text = "\n    ".join(["/**:\n  ros__parameters:", "robot: lbr", *lines])
    (path := tmp_path / "cell.yaml").write_text(text)

    process = graph.start_node(NODE, parameter_file=path)

    assert graph.wait_for_exit(process) == 1
    assert expected_error in process.read_output() and "Traceback" not in process.read_output()
