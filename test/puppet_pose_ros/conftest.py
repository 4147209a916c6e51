"""Real nodes in their own processes, and the test's node beside them, on DDS over loopback."""

import itertools
import os
import signal
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("puppet_pose_ros.msg", reason="needs ROS 2 and a build: use ./run test")

from diagnostic_msgs.msg import DiagnosticArray
from puppet_pose_ros.msg import UpperBodyPose
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from puppet_pose.files.recordings import open_recording
from puppet_pose_ros.conversions.image_messages import image_to_message
from puppet_pose_ros.demo.__main__ import INITIAL_KEYPOINTS
from puppet_pose_ros.demo.graph_runner import GraphRunner, start_private_graph
from puppet_pose_ros.demo.processes import NodeProcess

COUNTER = itertools.count()
MAX_JOINT_ERROR = 22
"""Pixels in `demo_frames`, in which the shoulders are 48 pixels apart."""


class LoggingGraph(GraphRunner):
    """A namespace of its own, in which nodes may exit. A failed test shows their output."""

    def __init__(self, log_directory):
        super().__init__(f"test_{os.getpid()}_{next(COUNTER)}")
        self._log_directory = log_directory
        self._statuses = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._store_statuses, 50)
        self.callback(lambda: print(self._statuses))

    def start_process(self, command, name=""):
        """Start a process, whose `read_output()` returns what it has printed."""
        path = self._log_directory / f"{next(COUNTER)}.log"
        with path.open("wb") as log:
            process = NodeProcess(command, log=log)
        process.read_output = path.read_text
        self.callback(lambda: print(process.read_output()))
        return self.enter_context(process)

    def kill_process(self, process):
        """Kill a node after the messages to it have been delivered.

        A process that dies while it receives a message can leave its Fast DDS shared-memory port
        unusable for the next process.
        """
        time.sleep(0.3)
        process.stop_node(signal.SIGKILL)

    def wait_for_exit(self, process):
        """Return the exit status."""
        self.wait_until(lambda: process.poll() is not None, "the process to exit")
        return process.returncode

    def wait_for_output(self, process, text):
        self.wait_until(lambda: text in process.read_output(), f"{text!r} in the log")

    def get_parameters(self, node, *names):
        response = self.call_service(GetParameters, f"{node}/get_parameters", names=names)
        return [parameter_value_to_python(value) for value in response.values]

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        response = self.call_service(SetParameters, f"{node}/set_parameters", parameters=parameters)
        return response.results[0]

    def get_status(self, node="tracker_node"):
        """Return a node's latest diagnostics: its values, "level" and "message"."""
        return self._statuses.get(f"{self.namespace}/{node}", {"message": "", "level": None})

    def wait_for_status(self, text, node="tracker_node", **options):
        """Wait until a node's diagnostic message contains `text`."""
        description = f"{text!r} in the diagnostics of {node}"
        self.wait_until(lambda: text in self.get_status(node)["message"], description, **options)

    def _store_statuses(self, diagnostics):
        for status in diagnostics.status:
            if status.name.startswith(f"{self.namespace}/"):
                values = {pair.key: pair.value for pair in status.values}
                self._statuses[status.name] = values | {
                    "level": status.level,
                    "message": status.message,
                }


class FakeCamera:
    """Plays frames forward and back, stamped 1/30 s apart however fast they are published."""

    def __init__(self, graph, frames, *, message_type=Image, topic="image", qos=5, poses="pose"):
        self.graph = graph
        self.publisher = graph.node.create_publisher(message_type, topic, qos)
        self.poses = graph.collect_messages(UpperBodyPose, poses)
        self.nanoseconds = 100 * 10**9
        self._frames = itertools.cycle(frames + frames[-2:0:-1])

    def make_header(self):
        self.nanoseconds += 10**9 // 30
        header = Header(frame_id="optical")
        header.stamp.sec, header.stamp.nanosec = divmod(self.nanoseconds, 10**9)
        return header

    def publish_image(self, image=None, header=None):
        """Publish a message, an array or the next frame, and return its header."""
        image = next(self._frames) if image is None else image
        message = image_to_message(image, "bgr8") if isinstance(image, np.ndarray) else image
        message.header = header or self.make_header()
        self.graph.wait_until(lambda: self._try_publish(message), "DDS to accept the image")
        return message.header

    def _try_publish(self, message):
        """On an overloaded CPU, Fast DDS sometimes refuses a large reliable message."""
        try:
            self.publisher.publish(message)
        except RuntimeError as error:
            if "cannot publish data" not in str(error):
                raise
            return False
        return True

    def process_image(self, image=None, header=None):
        """Publish one image and return its pose."""
        count, header = len(self.poses), self.publish_image(image, header)
        return self.graph.wait_until(
            lambda: next((pose for pose in self.poses[count:] if pose.header == header), None),
            f"the pose with stamp {header.stamp.sec}.{header.stamp.nanosec:09}",
            period=0.003,
        )

    def play_until(self, condition, description, image=None):
        return self.graph.wait_until(
            condition, description, on_poll=lambda: self.publish_image(image), period=0.06
        )

    def play_until_status(self, text, image=None):
        self.graph.wait_for_status(text, on_poll=lambda: self.publish_image(image), period=0.06)

    def wait_for_connection(self, image=None):
        """Play until poses arrive, and return this camera."""
        count = len(self.poses)
        self.play_until(lambda: self.poses[count:], "the first pose", image)
        self.process_image(image)
        return self

    def wait_for_track(self, image=None):
        """Process images until a person is measured, and return that pose."""
        for _ in range(90):
            if (pose := self.process_image(image)).state == pose.MEASURED:
                return pose
        raise AssertionError("nobody was measured in 90 images")


@pytest.fixture(scope="session")
def ros():
    with start_private_graph():
        yield


@pytest.fixture(scope="session")
def make_graph(ros, tmp_path_factory):
    return lambda: LoggingGraph(tmp_path_factory.mktemp("graph"))


@pytest.fixture
def graph(make_graph):
    with make_graph() as graph:
        yield graph


@pytest.fixture(scope="session")
def demo_frames(demo_clip):
    """The demo clip at 30 fps and 360x640."""
    with open_recording(str(demo_clip)) as recording:
        frames = itertools.islice(recording, 0, None, 2)
        return [cv2.resize(each.image, (360, 640), interpolation=cv2.INTER_AREA) for each in frames]


@pytest.fixture(scope="session")
def initial_keypoints():
    """The nine keypoints in the first of `demo_frames`."""
    return np.reshape(INITIAL_KEYPOINTS, (9, 2)) * 2 / 3


@pytest.fixture(scope="session")
def make_camera(demo_frames):
    return lambda graph, **options: FakeCamera(graph, demo_frames, **options)


@pytest.fixture(scope="session")
def get_keypoints():
    """A function that returns a pose message's nine keypoints as an array."""
    return lambda pose: np.array([(point.x, point.y) for point in pose.keypoints])


@pytest.fixture(scope="session")
def assert_keypoints(get_keypoints):
    """A function that checks every joint of a pose message, except those expected as NaN."""

    def assert_keypoints(pose, expected, zoom=1):
        errors = np.linalg.norm(get_keypoints(pose) - expected, axis=1)
        errors = errors[np.isfinite(expected).all(axis=1)]
        assert (errors < zoom * MAX_JOINT_ERROR).all(), f"joint errors in pixels: {errors.round()}"

    return assert_keypoints


@pytest.fixture(scope="module")
def module_camera(make_graph, make_camera):
    with make_graph() as graph:
        process = graph.start_node("tracker_node")
        camera = make_camera(graph).wait_for_connection()
        camera.tracker_process = process
        yield camera


@pytest.fixture
def camera(module_camera):
    """A camera that feeds a default tracker_node, which a module shares and each test resets."""
    assert module_camera.graph.call_service(Trigger, "reset").success
    yield module_camera
    assert module_camera.tracker_process.poll() is None
