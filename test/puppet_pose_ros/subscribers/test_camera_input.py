"""Encodings, stamps and quality of service of the image input."""

import threading
from array import array

import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticStatus
from puppet_pose_ros.srv import SelectId
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from puppet_pose.image.message_decoding import decode_image
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.subscribers.image_input import ImageInput

BAYER = [f"bayer_{pattern}8" for pattern in ("rggb", "bggr", "gbrg", "grbg")] + ["bayer_rggb16"]
GRAY = ["mono8", "mono16"]


def encode_image(bgr, encoding, padding=0):
    """Arrange the pixels as sensor_msgs defines the encoding."""
    height, width = bgr.shape[:2]
    planes = dict(zip("bgr", cv2.split(bgr), strict=True), a=np.full((height, width), 255, "u1"))
    name = encoding.removeprefix("bayer_").rstrip("816")
    if encoding.startswith("bayer"):
        samples = np.zeros((height, width), "u1")
        for index, color in enumerate(name):
            cell = np.s_[index // 2 :: 2, index % 2 :: 2]
            samples[cell] = planes[color][cell]
    elif encoding.startswith("yuv"):
        y, cr, cb = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
        y = (16 + y * (219 / 255)).round()
        u, v = (128 + (plane[:, ::2] - 128.0) * 224 / 255 for plane in (cb, cr))
        pairs = (
            [y[:, ::2], u, y[:, 1::2], v] if "yuy2" in encoding else [u, y[:, ::2], v, y[:, 1::2]]
        )
        samples = np.dstack(pairs).round().astype("u1")
    elif name == "mono":
        samples = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    else:
        samples = np.dstack([planes[color] for color in name])
    if encoding.endswith("16"):
        samples = samples.astype("<u2") * 257
    rows = np.pad(samples.reshape(height, -1).view("u1"), [(0, 0), (0, padding)])
    data = array("B", rows.tobytes())
    return Image(width=width, height=height, encoding=encoding, step=rows.shape[1], data=data)


def compress_image(bgr, name="jpeg"):
    data = array("B", cv2.imencode(f".{name}", bgr)[1].tobytes())
    return CompressedImage(format=f"rgb8; {name} compressed bgr8", data=data)


def select_person(camera, image=None):
    person_id = camera.wait_for_track(image).id
    assert camera.graph.call_service(SelectId, "select_id", id=person_id).success
    return person_id


@pytest.fixture(scope="module")
def debug_images(module_camera):
    images = module_camera.graph.collect_messages(Image, "debug_image")
    module_camera.play_until(lambda: images, "a debug image")
    return images


@pytest.mark.parametrize(
    "encoding", ["rgb8", "bgr8", "rgba8", "bgra8", "mono8", *BAYER[:4], "yuv422", "yuv422_yuy2"]
)
def test_padded_image_is_tracked_with_right_colors(
    camera, debug_images, demo_frames, initial_keypoints, assert_keypoints, encoding
):
    image = demo_frames[0].copy()
    image[-40:] = (200, 110, 30)

    pose = camera.wait_for_track(encode_image(image, encoding, padding=5))

    assert_keypoints(pose, initial_keypoints)
    camera.graph.wait_until(lambda: debug_images[-1].header == pose.header, "the debug image")
    color = decode_image(debug_images[-1])[0][-20, 100]
    assert color == pytest.approx([96] * 3 if encoding in GRAY else [200, 110, 30], abs=3)


@pytest.mark.skipif(not hasattr(CvBridge, "imgmsg_to_cv2"), reason="needs the real cv_bridge")
@pytest.mark.parametrize("encoding", ["rgb8", "rgba8", "mono8", *BAYER[:4], "yuv422"])
def test_decoded_image_equals_cv_bridge(demo_frames, encoding):
    message = encode_image(demo_frames[0], encoding)

    image, channels = decode_image(message)

    bgr = np.atleast_3d(image)[..., :3][..., :: -1 if channels == "rgb" else 1]
    assert np.abs(CvBridge().imgmsg_to_cv2(message, "bgr8").astype(int) - bgr).max() <= 1


@pytest.mark.parametrize(
    ("compressed", "image_topic", "published_topic"),
    [
        pytest.param(True, "cam/image_raw", "cam/image_raw/compressed", id="image_transport"),
        pytest.param(True, "cam/image_raw", "cam/image_compressed", id="usb_cam_launch_file"),
        pytest.param(False, "cam/image_compressed", "cam/image_compressed", id="full_name"),
    ],
)
def test_compressed_topic_is_found_and_survives_damaged_data(
    graph,
    make_camera,
    demo_frames,
    initial_keypoints,
    assert_keypoints,
    compressed,
    image_topic,
    published_topic,
):
    graph.start_node("tracker_node", compressed=compressed, remappings={"image": image_topic})
    camera = make_camera(graph, message_type=CompressedImage, topic=published_topic)
    camera.wait_for_connection(compress_image(demo_frames[0], "png"))

    camera.play_until_status("dropped an image", CompressedImage(format="jpeg", data=b"damaged"))

    assert_keypoints(camera.wait_for_track(compress_image(demo_frames[0])), initial_keypoints)


@pytest.mark.parametrize(
    ("changes", "expected_error"),
    [
        ({"encoding": "hsv9"}, "'hsv9'"),
        ({"step": 360}, "1080"),
        ({"height": 700}, "756000"),
        ({"width": 0, "height": 0}, "0x0"),
        ({"width": 4, "height": 4, "step": 12, "data": array("B", bytes(48))}, "4x4"),
    ],
)
def test_malformed_image_is_rejected_with_cause(camera, demo_frames, changes, expected_error):
    previous_pose = camera.wait_for_track(demo_frames[0])
    message = encode_image(demo_frames[0], "bgr8")
    for name, value in changes.items():
        setattr(message, name, value)

    camera.play_until_status(expected_error, message)

    assert camera.poses[-1].header == previous_pose.header
    assert camera.wait_for_track(demo_frames[0]).id


def test_repeated_error_is_logged_once(graph, make_camera):
    process = graph.start_node("tracker_node")
    camera = make_camera(graph).wait_for_connection()

    for _ in range(20):
        camera.publish_image(Image(encoding="hsv9"))
        graph.spin_for(0.01)
    camera.process_image()

    assert process.read_output().count("hsv9") == 1 and "Traceback" not in process.read_output()


def test_images_that_arrive_during_processing_count_as_dropped(graph):
    publisher = graph.node.create_publisher(Image, "image", 1)
    processed_widths, release_event = [], threading.Event()

    def process_image(image):
        processed_widths.append(image.message.width)
        release_event.wait()

    image_input = ImageInput(graph.node, process_image, compressed=False)
    graph.callback(image_input.close)
    graph.callback(release_event.set)
    received = graph.collect_messages(Image, "image")
    for width in range(1, 6):
        publisher.publish(Image(width=width))
        graph.wait_until(lambda: processed_widths and len(received) == width, "the image")  # noqa: B023
        graph.spin_for(0.02)
    release_event.set()
    graph.wait_until(lambda: len(processed_widths) == 2, "the latest image")

    image_input.update_diagnostics(report := DiagnosticReport())

    assert (processed_widths, report.values["dropped"]) == ([1, 5], 3)


@pytest.mark.parametrize("seconds", [0, 5000])
def test_zero_or_constant_stamps_are_tracked_by_receive_time(
    camera, demo_frames, initial_keypoints, assert_keypoints, seconds
):
    header = Header(stamp=Time(sec=seconds), frame_id="unchanged")
    image = np.hstack([demo_frames[0], np.zeros_like(demo_frames[0])])
    poses = []
    for index in range(30):
        poses.append(camera.process_image(np.roll(image, 3 * index, axis=1), header))
        camera.graph.spin_for(0.03)

    assert len({pose.id for pose in poses[10:]}) == 1
    assert_keypoints(poses[-1], initial_keypoints + np.array([87, 0]))


@pytest.mark.parametrize("seconds", [-7, 3, 99])
def test_one_late_or_negative_stamp_keeps_selection(camera, seconds):
    person_id = select_person(camera)

    poses = [camera.process_image(header=Header(stamp=Time(sec=seconds)))]
    poses += [camera.process_image() for _ in range(4)]

    assert {(pose.id, pose.selected) for pose in poses} == {(person_id, True)}


def test_looping_bag_clears_selection(camera):
    person_id = select_person(camera)

    camera.nanoseconds -= 5 * 10**9
    for _ in range(3):
        camera.process_image()
    pose = camera.wait_for_track()

    assert pose.id > person_id and not pose.selected


def test_new_resolution_is_tracked(camera, demo_frames, initial_keypoints, assert_keypoints):
    camera.wait_for_track(demo_frames[0])
    enlarged = cv2.resize(demo_frames[0], None, fx=2, fy=2)

    for _ in range(3):
        camera.process_image(enlarged)

    assert_keypoints(camera.wait_for_track(enlarged), 2 * initial_keypoints, zoom=2)


def test_subscription_adapts_to_late_killed_and_replaced_publishers(
    graph, make_camera, demo_frames
):
    process = graph.start_node("tracker_node")
    graph.node.create_publisher(Image, "camera1/image_raw", 1)
    graph.wait_for_status("camera1/image_raw")
    assert "nothing publishes" in graph.get_status()["message"]
    assert graph.get_status()["level"] == DiagnosticStatus.ERROR

    def wait_for_reliability(expected):
        def list_reliabilities():
            subscriptions = graph.node.get_subscriptions_info_by_topic("image")
            return [each.qos_profile.reliability for each in subscriptions]

        graph.wait_until(lambda: list_reliabilities() == [expected], f"a {expected} subscription")

    image = cv2.resize(demo_frames[0], None, fx=0.4, fy=0.4)
    camera = make_camera(graph, qos=qos_profile_sensor_data)
    camera.play_until(lambda: camera.poses, "a pose", image)
    wait_for_reliability(ReliabilityPolicy.BEST_EFFORT)
    graph.wait_for_status("image is silent")

    # The best-effort publisher is still listed, as a killed one would be.
    video = graph.start_node("video_node", bounce=True, max_side=320, max_fps=10, frame_id="second")
    graph.wait_until(lambda: camera.poses[-1].header.frame_id == "second", "the second camera")
    graph.wait_for_output(process, "image: reliable")
    graph.node.destroy_publisher(camera.publisher)
    wait_for_reliability(ReliabilityPolicy.RELIABLE)

    graph.kill_process(video)
    camera.publisher = graph.node.create_publisher(Image, "image", qos_profile_sensor_data)
    camera.play_until(lambda: camera.poses[-1].header.frame_id == "optical", "the third", image)
    camera.play_until(lambda: graph.get_status()["level"] == DiagnosticStatus.OK, "level OK", image)


def test_wrong_message_type_is_reported(graph, make_camera):
    graph.start_node("tracker_node")
    make_camera(graph, message_type=CompressedImage)

    graph.wait_for_status("is CompressedImage, not Image")
