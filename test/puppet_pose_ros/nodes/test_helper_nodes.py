"""tracker_node together with flow_node and redetector_node."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from puppet_pose_ros.msg import DetectionAnswer, DetectionRequest, Flow, FlowRequest, Window
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from puppet_pose import Tracker
from puppet_pose.image.frame import Frame
from puppet_pose.image.message_decoding import stamp_to_seconds
from puppet_pose.motion.flow import FlowEstimator
from puppet_pose_ros.conversions.helper_messages import flow_from_message

NO_FLOW = "no flow from flow_node"
NO_ANSWER = "no answer from redetector_node"


@pytest.fixture(scope="module")
def helped_camera(make_graph, make_camera):
    with make_graph() as graph:
        camera = make_camera(graph)
        camera.helpers = {name: graph.start_node(name) for name in ("flow_node", "redetector_node")}
        graph.start_node("tracker_node", helpers=True, flow_patience=1.0, detection_wait=1.0)
        yield camera.wait_for_connection()


def get_counter(graph, name):
    return int(graph.get_status().get(name, 0))


def wait_until_counter_increases(camera, name, increase=2):
    target = get_counter(camera.graph, name) + increase
    camera.play_until(
        lambda: get_counter(camera.graph, name) >= target, f"{name} to reach {target}"
    )


def wait_until_helpers_active(camera):
    camera.play_until(lambda: camera.graph.get_status()["level"] == DiagnosticStatus.OK, "level OK")
    wait_until_counter_increases(camera, "given_flow")
    wait_until_counter_increases(camera, "given_detection")


def test_poses_with_helpers_equal_library_poses(helped_camera, demo_frames, get_keypoints):
    graph, tracker = helped_camera.graph, Tracker()
    wait_until_helpers_active(helped_camera)
    helped_camera.process_image()
    graph.call_service(Trigger, "reset")
    errors, previous_frame, previous_stamp = [], None, None
    for image in demo_frames[:20]:
        pose = helped_camera.process_image(image)
        frame, stamp, flow = Frame(image), stamp_to_seconds(pose.header), None
        if window := tracker.flow_window:
            flow = FlowEstimator().estimate_flow(
                previous_frame, frame, window, since=previous_stamp, until=stamp
            )
        expected = tracker.update(image, stamp, flow=flow)
        previous_frame, previous_stamp = frame, stamp
        assert bool(pose.id) == bool(expected)
        errors += [np.linalg.norm(get_keypoints(pose) - p.keypoints, axis=1) for p in expected]

    # The messages round to float32, and the sampling in later frames amplifies that difference.
    assert np.max(errors[:2]) < 0.1 and np.mean(errors) < 4
    for name in helped_camera.helpers:
        assert float(graph.get_status(name)["latency_ms"]) > 0


def test_helpers_receive_only_crops(helped_camera):
    graph = helped_camera.graph
    flow_requests = graph.collect_messages(FlowRequest, "flow_requests")
    requests = graph.collect_messages(DetectionRequest, "detection_requests")
    answers = graph.collect_messages(DetectionAnswer, "detection_answers")
    wait_until_helpers_active(helped_camera)

    helped_camera.play_until(lambda: len(answers) > 3 and flow_requests, "requests and answers")

    assert len({request.number for request in requests}) == len(requests)
    assert answers[-1].number in {request.number for request in requests}
    assert len(flow_requests[-1].later) < 360 * 640 / 20
    assert [each.node_name for each in graph.node.get_subscriptions_info_by_topic("image")] == [
        "tracker_node"
    ]


def test_flow_message_has_both_stamps_and_displacement(helped_camera, demo_frames):
    graph, image = helped_camera.graph, demo_frames[0]
    helped_camera.process_image(image)
    graph.call_service(Trigger, "reset")
    flows = graph.collect_messages(Flow, "flow")
    helped_camera.play_until(lambda: len(flows) > 5, "flow messages", image)
    earlier = helped_camera.wait_for_track(image)

    later = helped_camera.process_image(np.roll(image, (2, 5), axis=(0, 1)))

    graph.wait_until(lambda: flows[-1].header == later.header, "the last image's flow")
    assert flows[-1].since == earlier.header.stamp
    neck = earlier.keypoints[earlier.NECK]
    flow = flow_from_message(flows[-1], since=0, until=1)
    displacement = flow.sample_displacements(np.array([complex(neck.x, neck.y)]))[0]
    assert displacement == pytest.approx(5 + 2j, abs=1)


@pytest.mark.parametrize(
    ("name", "expected_warning", "own_counter"),
    [("flow_node", NO_FLOW, "own_flow"), ("redetector_node", NO_ANSWER, "own_detection")],
)
def test_tracking_continues_while_helper_is_suspended_or_killed(
    helped_camera, name, expected_warning, own_counter
):
    graph, helpers = helped_camera.graph, helped_camera.helpers
    wait_until_helpers_active(helped_camera)
    person_id = helped_camera.wait_for_track().id
    for is_suspended in (True, False):
        if is_suspended:
            helpers[name].send_signal(signal.SIGSTOP)
        else:
            graph.kill_process(helpers[name])
        try:
            # Without dropped images, the wait for the helper does not look like a cut in the video.
            graph.wait_for_status(expected_warning, on_poll=helped_camera.process_image)
            wait_until_counter_increases(helped_camera, own_counter)
            assert graph.get_status()["level"] == DiagnosticStatus.WARN
            assert helped_camera.wait_for_track().id == person_id
        finally:
            if is_suspended:
                helpers[name].send_signal(signal.SIGCONT)
            else:
                helpers[name] = graph.start_node(name)
        wait_until_helpers_active(helped_camera)


def test_helpers_resume_after_zero_and_negative_stamps_and_loop(helped_camera):
    wait_until_helpers_active(helped_camera)
    assert [helped_camera.process_image(header=Header(frame_id="zero")) for _ in range(5)][-1].id
    start_stamp, helped_camera.nanoseconds = helped_camera.nanoseconds, -50 * 10**9
    assert [helped_camera.process_image() for _ in range(10)][-1].id

    helped_camera.nanoseconds = start_stamp - 50 * 10**9

    wait_until_helpers_active(helped_camera)


def test_external_flow_is_used_only_if_it_is_valid(graph, make_camera, demo_frames):
    graph.start_node("tracker_node", helpers=True, flow_patience=1.0)
    publisher = graph.node.create_publisher(Flow, "flow", 10)
    windows = graph.collect_messages(Window, "flow_window")
    camera, image = make_camera(graph), demo_frames[0]
    camera.play_until(lambda: windows and windows[-1].width, "a flow window", image)
    graph.wait_until(publisher.get_subscription_count, "the subscription to flow")
    stamps = [camera.process_image(image).header.stamp for _ in range(2)]

    def process_with_flow(since, value, count_error=0):
        header, window = camera.make_header(), windows[-1]
        vectors = [value] * (2 * window.width * window.height + count_error)
        publisher.publish(Flow(header=header, since=since, vectors=vectors, window=window))
        graph.spin_for(0.05)
        stamps.append(camera.process_image(image, header).header.stamp)

    negative = Flow()
    negative.header.stamp.sec = -1
    publisher.publish(negative)
    for _ in range(3):
        process_with_flow(stamps[-2], 5.0)
        process_with_flow(stamps[-1], 5.0, count_error=-2)
        process_with_flow(stamps[-1], float("nan"))
    graph.wait_until(lambda: get_counter(graph, "processed") >= len(camera.poses), "diagnostics")
    assert get_counter(graph, "given_flow") == 0

    graph.wait_until(
        lambda: get_counter(graph, "given_flow"),
        "a valid flow to be used",
        on_poll=lambda: process_with_flow(stamps[-1], 0.0),
    )


def test_flow_node_rejects_malformed_requests_and_continues(graph):
    graph.start_node("flow_node")
    publisher = graph.node.create_publisher(FlowRequest, "flow_requests", 1)
    flows = graph.collect_messages(Flow, "flow")

    def publish_request(step=5.0, pixel_count=64 * 64):
        window = Window(x=180.0, y=320.0, step=step, width=64, height=64)
        publisher.publish(
            FlowRequest(window=window, earlier=bytes(64 * 64), later=bytes(pixel_count))
        )

    graph.wait_for_status("finite values", "flow_node", on_poll=lambda: publish_request(np.nan))
    graph.wait_for_status("4096 and 9", "flow_node", on_poll=lambda: publish_request(pixel_count=9))

    assert (
        len(graph.wait_until(lambda: flows, "a flow", on_poll=publish_request)[0].vectors) == 8192
    )


def test_external_detector_is_used_only_if_it_answers_in_time(graph, make_camera):
    graph.start_node("tracker_node", helpers=True)
    requests = graph.collect_messages(DetectionRequest, "detection_requests")
    publisher = graph.node.create_publisher(DetectionAnswer, "detection_answers", 10)
    camera = make_camera(graph).wait_for_connection()
    for count in (2, 3):
        camera.play_until(lambda: len(requests) >= count, f"probe {count}")  # noqa: B023
        publisher.publish(DetectionAnswer(number=requests[-2].number))
    wait_until_counter_increases(camera, "own_detection")
    assert NO_ANSWER in graph.get_status()["message"]
    assert get_counter(graph, "given_detection") == 0

    graph.node.create_subscription(
        DetectionRequest,
        "detection_requests",
        lambda request: publisher.publish(DetectionAnswer(number=request.number)),
        10,
    )

    wait_until_counter_increases(camera, "given_detection")


def test_redetector_must_have_same_detector_as_tracker(graph, make_camera):
    graph.start_node("tracker_node", helpers=True, detector="fmp")
    mismatched = graph.start_node("redetector_node")
    camera = make_camera(graph)
    camera.play_until(lambda: "tracker's detector is fmp" in mismatched.read_output(), "the error")
    mismatched.stop_node()

    graph.start_node("redetector_node", detector="fmp")

    wait_until_counter_increases(camera, "given_detection", 1)
