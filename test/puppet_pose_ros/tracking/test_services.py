import math

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from puppet_pose_ros.msg import UpperBodyPoseArray
from puppet_pose_ros.srv import InitializePose, SelectId, SelectPerson
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from puppet_pose.image.message_decoding import decode_image


def initialize_pose(graph, keypoints, **fields):
    coordinates = np.ravel(keypoints).astype(float).tolist()
    return graph.call_service(InitializePose, "initialize_pose", keypoints=coordinates, **fields)


def select_point(camera, image, x, y):
    return camera.graph.call_service(
        SelectPerson, "select_person", x=x, y=y, on_poll=lambda: camera.process_image(image)
    )


def duplicate_person(frame):
    return np.hstack([frame, frame])


def test_manual_start_tracks_only_after_initialize_pose(
    graph, make_camera, demo_frames, initial_keypoints, assert_keypoints
):
    graph.start_node("tracker_node", start="manual")
    assert initialize_pose(graph, initial_keypoints).message.endswith(("yet", "not active"))
    camera = make_camera(graph).wait_for_connection(demo_frames[0])
    assert all(camera.process_image(demo_frames[0]).id == 0 for _ in range(10))
    keypoints = initial_keypoints.copy()
    keypoints[8] = math.nan

    response = initialize_pose(graph, keypoints)

    pose = camera.process_image(demo_frames[1])
    assert response.success and pose.selected and pose.id == response.id
    assert_keypoints(pose, keypoints)
    assert graph.call_service(Trigger, "reset").success
    assert camera.process_image(demo_frames[2]).id == 0


def test_initialize_pose_catches_up_from_stamp(
    camera, demo_frames, initial_keypoints, assert_keypoints
):
    image = np.hstack([demo_frames[0], np.zeros_like(demo_frames[0])])
    poses = [camera.process_image(np.roll(image, 6 * index, axis=1)) for index in range(40)]

    assert initialize_pose(camera.graph, initial_keypoints, stamp=poses[0].header.stamp).success

    pose = camera.process_image(np.roll(image, 240, axis=1))
    assert pose.selected and pose.state == pose.MEASURED
    assert_keypoints(pose, initial_keypoints + np.array([240, 0]))


@pytest.mark.parametrize(
    ("corrupt_keypoints", "fields", "expected_error"),
    [
        (lambda keypoints: [], {}, "18 numbers"),
        (lambda keypoints: keypoints.ravel()[:17], {}, "not 17"),
        (lambda keypoints: keypoints / 640, {}, "pixels"),
        (lambda keypoints: keypoints * math.inf, {}, "finite"),
        (lambda keypoints: keypoints, {"stamp": Time(sec=7)}, "image has the stamp 7.000"),
    ],
)
def test_invalid_initialize_pose_fails_and_changes_nothing(
    camera, demo_frames, initial_keypoints, corrupt_keypoints, fields, expected_error
):
    person_id = camera.wait_for_track(demo_frames[0]).id

    response = initialize_pose(camera.graph, corrupt_keypoints(initial_keypoints), **fields)

    assert not response.success and expected_error in response.message
    pose = camera.process_image(demo_frames[0])
    assert (pose.id, pose.selected) == (person_id, False)


def test_select_person_selects_person_at_pixel(camera, demo_frames, initial_keypoints):
    image = duplicate_person(demo_frames[0])
    camera.wait_for_track(image)
    for offset in (360, 0, 0):
        x, y = initial_keypoints[[0, 2]].mean(axis=0) + np.array([offset, 0])

        response = select_point(camera, image, x, y)

        pose = camera.process_image(image)
        assert response.success and pose.selected and pose.id == response.id
        assert pose.keypoints[pose.NECK].x == pytest.approx(x, abs=15)


@pytest.mark.parametrize(
    ("x", "expected_error"), [(690.0, "found nobody at (690, 40)"), (-5.0, "outside")]
)
def test_select_person_without_person_fails(camera, demo_frames, x, expected_error):
    image = np.hstack([demo_frames[0], np.zeros_like(demo_frames[0])])
    person_id = camera.wait_for_track(image).id

    response = select_point(camera, image, x, 40.0)

    assert not response.success and expected_error in response.message
    assert camera.process_image(image).id == person_id


def test_select_id_and_clear_selection_keep_all_ids(graph, make_camera, demo_frames):
    graph.start_node("tracker_node", max_people=2)
    arrays = graph.collect_messages(UpperBodyPoseArray, "poses")
    camera, image = make_camera(graph), duplicate_person(demo_frames[0])
    camera.play_until(lambda: arrays and len(arrays[-1].people) == 2, "two people", image)
    first_id, second_id = (person.id for person in arrays[-1].people)

    assert graph.call_service(SelectId, "select_id", id=second_id).success
    response = graph.call_service(SelectId, "select_id", id=99)
    assert not response.success and "99" in response.message
    pose = camera.process_image(image)
    assert (pose.id, pose.selected) == (second_id, True)

    assert graph.call_service(Trigger, "clear_selection").success
    pose = camera.process_image(image)
    graph.wait_until(lambda: arrays[-1].header == pose.header, "the last image's poses")
    people = {(person.id, person.selected) for person in arrays[-1].people}
    assert people == {(first_id, False), (second_id, False)}


def test_nine_clicks_on_frozen_debug_image_select_person(
    camera, demo_frames, initial_keypoints, assert_keypoints
):
    graph, frames = camera.graph, [duplicate_person(frame) for frame in demo_frames[:3]]
    images = graph.collect_messages(Image, "debug_image")
    publisher = graph.node.create_publisher(Point, "debug_image_mouse_left", 20)
    camera.play_until(
        lambda: images and publisher.get_subscription_count(), "the debug topics", frames[0]
    )
    frozen_header = camera.process_image(frames[0]).header
    graph.wait_until(lambda: images[-1].header == frozen_header, "the last debug image")

    def get_next_image(action):
        count = len(images)
        action()
        graph.wait_until(lambda: images[count:], "the next debug image")
        return decode_image(images[-1])[0]

    def click_at(x, y):
        return get_next_image(lambda: publisher.publish(Point(x=float(x), y=float(y))))

    skip, undo, cancel = ((x, 700) for x in (100, 360, 600))
    assert len(click_at(5, 5)) > 640
    assert len(click_at(*cancel)) == 640
    prompts = [click_at(5, 5)[640:].tobytes()]
    assert [len(click_at(*skip)) > 640 for _ in range(9)] == [True] * 8 + [False]
    assert "cannot start from the clicks" in camera.tracker_process.read_output()

    frozen_image = click_at(5, 5)
    assert np.array_equal(get_next_image(lambda: camera.process_image(frames[1])), frozen_image)
    assert images[-1].header == frozen_header
    camera.nanoseconds += 30 * 10**9
    get_next_image(lambda: camera.process_image(frames[1]))
    click_at(9, 9)
    assert np.array_equal(click_at(*undo), frozen_image)
    expected = initial_keypoints + np.array([360, 0])
    expected[8] = math.nan
    prompts += [click_at(*point)[640:].tobytes() for point in expected[:8]]
    assert len(set(prompts)) == 9
    assert len(click_at(*skip)) == 640

    pose = camera.process_image(frames[2])
    assert pose.selected and pose.state == pose.MEASURED
    assert_keypoints(pose, expected)
