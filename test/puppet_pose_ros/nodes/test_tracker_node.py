from pathlib import Path

import numpy as np
import pytest
from puppet_pose_ros.msg import HeadYaw, UpperBodyPoseArray
from puppet_pose_ros.srv import InitializePose
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from puppet_pose import Tracker
from puppet_pose.image.message_decoding import decode_image, stamp_to_seconds
from puppet_pose.skeleton import MIRRORED

LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
EMPTY_IMAGE = np.full((640, 360, 3), 90, np.uint8)


def test_poses_equal_library_poses(camera, demo_frames, get_keypoints):
    tracker = Tracker()
    for frame in demo_frames[:20]:
        pose = camera.process_image(frame)
        expected = tracker.update(frame, stamp_to_seconds(pose.header))

        assert pose.state == (expected[0].state if expected else pose.LOST)
        if expected:
            assert get_keypoints(pose) == pytest.approx(expected[0].keypoints, abs=2)
    assert expected


def test_keypoint_assertion_fails_for_swapped_arms_or_one_wrong_joint(
    camera, demo_frames, initial_keypoints, assert_keypoints
):
    pose = camera.wait_for_track(demo_frames[0])
    assert_keypoints(pose, initial_keypoints)

    for wrong in (initial_keypoints[MIRRORED[:9]], initial_keypoints + 50 * np.eye(9, 2, -8)):
        with pytest.raises(AssertionError):
            assert_keypoints(pose, wrong)


def test_empty_image_gives_lost_pose_with_nan_keypoints(camera, get_keypoints):
    pose = camera.process_image(EMPTY_IMAGE)

    assert (pose.state, pose.id, pose.selected) == (pose.LOST, 0, False)
    assert np.isnan(get_keypoints(pose)).all()


def test_head_yaw_and_poses_agree_with_pose(camera):
    yaws = camera.graph.collect_messages(HeadYaw, "head_yaw")
    arrays = camera.graph.collect_messages(UpperBodyPoseArray, "poses")
    camera.play_until(lambda: yaws and arrays, "head_yaw and poses")

    pose = camera.wait_for_track()

    camera.graph.wait_until(
        lambda: yaws[-1].header == arrays[-1].header == pose.header, "the same stamp on each topic"
    )
    assert (yaws[-1].id, yaws[-1].yaw) == (pose.id, pose.head_yaw)
    assert sum(yaws[-1].probabilities) == pytest.approx(1, abs=1e-3)
    assert [person.keypoints for person in arrays[-1].people] == [pose.keypoints]
    assert not arrays[-1].watching
    assert not pose.legs and not pose.keypoints_3d


def test_debug_image_is_drawn_at_keypoints(camera, demo_frames, get_keypoints):
    images = camera.graph.collect_messages(Image, "debug_image")
    camera.play_until(lambda: images, "a debug image", demo_frames[0])

    pose = camera.wait_for_track(demo_frames[0])

    camera.graph.wait_until(lambda: images[-1].header == pose.header, "the pose's debug image")
    is_drawn = (decode_image(images[-1])[0] != demo_frames[0]).any(axis=2)
    columns, rows = get_keypoints(pose).round().astype(int).T
    assert is_drawn[rows, columns].all() and is_drawn.mean() < 0.1


def test_markers_are_deleted_when_person_leaves(camera):
    arrays = camera.graph.collect_messages(MarkerArray, "markers")
    static_messages = camera.graph.collect_messages(TFMessage, "/tf_static", LATCHED)
    camera.play_until(lambda: arrays and static_messages, "markers and their frame")

    camera.play_until(
        lambda: all(marker.action == Marker.DELETE for marker in arrays[-1].markers),
        "the deletion of the markers",
        EMPTY_IMAGE,
    )

    visible = set()
    for marker in (marker for array in arrays for marker in array.markers):
        assert marker.header.frame_id == "optical"
        (visible.discard if marker.action == Marker.DELETE else visible.add)((marker.ns, marker.id))
    assert not visible and all(array.markers for array in arrays)
    links = {(t.header.frame_id, t.child_frame_id) for m in static_messages for t in m.transforms}
    assert ("optical", f"{camera.graph.namespace[1:]}/puppet_view") in links


def test_lost_selected_person_keeps_id_on_pose(camera, demo_frames, initial_keypoints):
    graph = camera.graph
    camera.process_image(demo_frames[0])
    keypoints = initial_keypoints.ravel().tolist()
    response = graph.call_service(InitializePose, "initialize_pose", keypoints=keypoints)

    camera.play_until(lambda: graph.get_status().get("state") == "lost", "state lost", EMPTY_IMAGE)

    pose = camera.process_image(EMPTY_IMAGE)
    assert (pose.state, pose.id, pose.selected) == (pose.LOST, response.id, True)


def test_two_people_are_published_with_legs(graph, make_camera, demo_frames):
    graph.start_node("tracker_node", max_people=2, body="full")
    arrays = graph.collect_messages(UpperBodyPoseArray, "poses")
    image = np.hstack([demo_frames[0], demo_frames[0][:, ::-1]])

    make_camera(graph).play_until(
        lambda: arrays and len(arrays[-1].people) == 2, "two people", image
    )

    people = arrays[-1].people
    assert arrays[-1].watching
    assert arrays[-1].crowded  # Each half of the image also shows a small bystander.
    assert sorted(person.keypoints[person.NECK].x > 360 for person in people) == [False, True]
    for person in people:
        assert person.legs[person.LEGS_LEFT_ANKLE].y > person.legs[person.LEGS_LEFT_HIP].y


def test_subscriber_example_in_manual_prints_wrist(camera):
    root = Path(__file__).parents[3]
    example = root / "examples" / "pose_subscriber.py"
    assert example.read_text() in (root / "docs" / "getting-started.md").read_text()

    with camera.graph.start_node(example) as process:
        camera.play_until(lambda: "right wrist at" in process.read_output(), "the example's output")
