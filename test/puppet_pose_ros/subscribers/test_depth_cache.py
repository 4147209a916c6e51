"""Calibration and depth, through a running tracker_node."""

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from puppet_pose_ros.conversions.image_messages import image_to_message

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MILLIMETERS = np.full((320, 180), 3300, np.uint16)


def make_camera_info(width=360, height=640, focal_length=560.0):
    matrix = [focal_length, 0.0, width / 2, 0.0, focal_length, height / 2, 0.0, 0.0, 1.0]
    return CameraInfo(width=width, height=height, k=matrix if focal_length else [0.0] * 9)


def compress_depth(millimeters):
    data = bytes(12) + cv2.imencode(".png", millimeters)[1].tobytes()
    return CompressedImage(format="16UC1; compressedDepth png", data=data)


class DepthCamera:
    def __init__(self, camera, image, depth_type=Image, depth_topic="depth"):
        self.camera, self.graph, self._image = camera, camera.graph, image
        self.info_publisher = self.graph.node.create_publisher(CameraInfo, "camera_info", LATCHED)
        self.info_publisher.publish(make_camera_info())
        self._depth_publisher = self.graph.node.create_publisher(depth_type, depth_topic, 5)

    def measure_neck(self, depth=None, *, frame_id="optical", stamp_offset=0):
        """Publish a depth message and an image, and return the neck in 3D, if there is one."""
        header = self.camera.make_header()
        if depth is not None:
            depth.header = Header(frame_id=frame_id)
            depth.header.stamp.sec = header.stamp.sec + stamp_offset
            depth.header.stamp.nanosec = header.stamp.nanosec
            self._depth_publisher.publish(depth)
            self.graph.spin_for(0.02)
        pose = self.camera.process_image(self._image, header)
        return pose.keypoints_3d[pose.NECK] if pose.keypoints_3d else None

    def wait_for_range(self, depth, expected_range):
        def has_expected_range():
            neck = self.measure_neck(depth)
            return neck and neck.from_depth and abs(neck.position.z - expected_range) < 0.15

        self.graph.wait_until(has_expected_range, f"a range of {expected_range} m from depth")

    def wait_for_value(self, key, text, depth=None, **options):
        self.graph.wait_until(
            lambda: text in self.graph.get_status().get(key, ""),
            f"{text!r} in the diagnostic value {key}",
            on_poll=lambda: self.measure_neck(depth, **options),
        )


@pytest.fixture(scope="module")
def module_depth_camera(module_camera, demo_frames):
    return DepthCamera(module_camera, demo_frames[0])


@pytest.fixture
def depth_camera(module_depth_camera, camera):
    module_depth_camera.info_publisher.publish(make_camera_info())
    module_depth_camera.graph.wait_until(module_depth_camera.measure_neck, "a 3D pose")
    return module_depth_camera


def test_calibration_alone_gives_estimated_range_and_body_frames(depth_camera):
    messages = depth_camera.graph.collect_messages(TFMessage, "/tf")

    neck = depth_camera.measure_neck()

    assert not neck.from_depth and 2 < neck.position.z < 6
    depth_camera.graph.wait_until(
        lambda: any("r_wrist_" in t.child_frame_id for each in messages for t in each.transforms),
        "a wrist frame on /tf",
        on_poll=depth_camera.measure_neck,
    )


@pytest.mark.parametrize(
    ("depth", "encoding", "expected_range"),
    [(MILLIMETERS, "16UC1", 3.3), (np.full((320, 180), 3.7, np.float32), "32FC1", 3.7)],
)
def test_aligned_depth_gives_range(depth_camera, depth, encoding, expected_range):
    message = image_to_message(depth, encoding)

    depth_camera.wait_for_range(message, expected_range)
    depth_camera.wait_for_value("depth", "in use", message)


@pytest.mark.parametrize(
    ("depth", "options", "expected_error"),
    [
        pytest.param(MILLIMETERS[:180], {}, "180x180", id="other_aspect_ratio"),
        pytest.param(
            MILLIMETERS, {"frame_id": "depth_optical"}, "'depth_optical'", id="other_frame"
        ),
        pytest.param(MILLIMETERS, {"stamp_offset": -5000}, "depth_tolerance", id="negative_stamp"),
        pytest.param(None, {}, "depth is silent", id="silent"),
    ],
)
def test_unusable_depth_is_reported_and_not_used(depth_camera, depth, options, expected_error):
    message = None if depth is None else image_to_message(depth, "16UC1")

    depth_camera.wait_for_value("depth", expected_error, message, **options)

    assert expected_error in depth_camera.graph.get_status()["message"]
    assert not depth_camera.measure_neck(message, **options).from_depth


@pytest.mark.parametrize(
    ("info", "expected_error"),
    [(make_camera_info(focal_length=0.0), "zero"), (make_camera_info(640, 480), "640x480")],
)
def test_unusable_calibration_gives_2d_pose_and_no_depth(depth_camera, info, expected_error):
    depth_camera.info_publisher.publish(info)

    depth_camera.wait_for_value(
        "calibration", expected_error, image_to_message(MILLIMETERS, "16UC1")
    )

    assert "needs a calibration" in depth_camera.graph.get_status()["depth"]
    assert depth_camera.measure_neck() is None and depth_camera.camera.poses[-1].id


def test_calibration_of_other_resolution_is_scaled(depth_camera):
    depth_camera.info_publisher.publish(make_camera_info(720, 1280, 1120.0))

    for _ in range(20):
        position = depth_camera.measure_neck().position

    pose = depth_camera.camera.poses[-1]
    assert 320 + 560 * position.y / position.z == pytest.approx(pose.keypoints[pose.NECK].y, abs=10)


@pytest.mark.parametrize("topic", ["depth", "depth/compressedDepth"])
def test_compressed_depth_gives_range(graph, make_camera, demo_frames, topic):
    graph.start_node("tracker_node", remappings={"depth": topic})
    camera = make_camera(graph).wait_for_connection(demo_frames[0])

    depth_camera = DepthCamera(camera, demo_frames[0], CompressedImage, "depth/compressedDepth")

    depth_camera.wait_for_range(compress_depth(MILLIMETERS), 3.3)
