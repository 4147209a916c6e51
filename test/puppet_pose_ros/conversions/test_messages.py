"""Poses, markers and the helpers' values as messages."""

import math
from dataclasses import asdict, replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from puppet_pose import Config, HeadYaw, State, Tracker
from puppet_pose.camera import create_pinhole_camera
from puppet_pose.detectors.protocol import Detection
from puppet_pose.detectors.request import DetectionResponse, RequestType
from puppet_pose.drawing import OCCLUDED_OPACITY, SIDE_COLORS
from puppet_pose.errors import InputError
from puppet_pose.skeleton import Joint
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.helper_messages import response_from_message, response_to_message
from puppet_pose_ros.conversions.markers import make_person_markers
from puppet_pose_ros.conversions.pose_messages import pose_from_message, pose_to_message

IMAGE_SIZE = (360, 640)


def transmit_message(message):
    return deserialize_message(serialize_message(message), type(message))


def flatten_fields(value):
    fields = value if isinstance(value, dict) else asdict(value)
    parts = [flatten_fields(v) if isinstance(v, dict) else v for v in fields.values()]
    return np.concatenate([np.ravel(part).astype(float) for part in parts if part is not None])


def get_markers(pose, *, outline=False, **options):
    markers = make_person_markers(pose, IMAGE_SIZE, outline=outline, **options)
    return {marker.ns: transmit_message(marker) for marker in markers}


@pytest.fixture(scope="module", params=["upper", "upper 3D", "full", "full 3D"])
def pose(request, demo_frames, initial_keypoints):
    tracker = Tracker(Config(body=request.param.split()[0]))
    tracker.initialize(demo_frames[0], initial_keypoints)
    camera = create_pinhole_camera(*IMAGE_SIZE, 36) if "3D" in request.param else None
    return tracker.update(demo_frames[0], 0, camera=camera)[0]


def test_message_constants_equal_library_enums():
    for joint in Joint:
        name, index = (joint.name, joint) if joint < 9 else (f"LEGS_{joint.name}", joint - 9)
        assert getattr(msg.UpperBodyPose, name) == index
    for yaw in HeadYaw:
        assert getattr(msg.UpperBodyPose, f"YAW_{yaw.name}") == yaw
        assert getattr(msg.HeadYaw, yaw.name) == yaw
    assert all(getattr(msg.UpperBodyPose, state.name) == state for state in State)
    request = msg.DetectionRequest
    assert list(RequestType) == [request.FOLLOW, request.GLANCE, request.SEARCH]


def test_pose_round_trip_preserves_all_fields(pose):
    restored = pose_from_message(transmit_message(pose_to_message(Header(), pose)))

    assert flatten_fields(restored) == pytest.approx(flatten_fields(pose), abs=1e-3, nan_ok=True)


@pytest.mark.parametrize("has_optional_fields", [False, True])
def test_response_round_trip_preserves_all_fields(has_optional_fields):
    random = np.random.default_rng(0).random
    detection = Detection(
        keypoints=random((15, 2)),
        confidence=random(15),
        score=0.75,
        sides=0.625,
        face=random((5, 3)),
    )
    if has_optional_fields:
        detection = replace(
            detection, peaks=random((15, 2, 3)), visibility=random(15), yaw_probabilities=random(8)
        )
    message = transmit_message(response_to_message(DetectionResponse(7, (detection,))))

    restored = response_from_message(message)

    assert restored.number == 7 and restored.detections[0].peaks.shape == detection.peaks.shape
    assert flatten_fields(restored.detections[0]) == pytest.approx(flatten_fields(detection))
    message.answer.detections[0].keypoints[3] = math.nan
    with pytest.raises(InputError, match="not finite"):
        response_from_message(message)


def test_markers_are_valid_upright_and_human_sized(pose):
    markers = get_markers(pose, outline=True)

    assert {"bones", "joints", "label", "outline"} <= set(markers)
    for marker in markers.values():
        assert marker.pose.orientation.w == 1 and marker.color.a > 0 and marker.lifetime.sec
        assert marker.text if marker.type == Marker.TEXT_VIEW_FACING else marker.points
        assert len(marker.colors) in (0, len(marker.points))
        assert all(2 < point.z < 6 and abs(point.x) < 1 for point in marker.points)
    neck, face = markers["bones"].points[:2]
    assert 0.03 < neck.y - face.y < 0.3 and markers["label"].pose.position.y < face.y


def test_occluded_joint_is_faded_in_its_side_color(pose):
    markers = get_markers(
        replace(pose, occluded=np.arange(len(pose.keypoints)) == Joint.LEFT_WRIST)
    )

    expected_color = [*np.divide(SIDE_COLORS["left"], 255), OCCLUDED_OPACITY]
    for name, expected_count in [("joints", 1), ("bones", 2)]:
        faded = [(c.r, c.g, c.b, c.a) for c in markers[name].colors if c.a < 1]
        assert np.array(faded) == pytest.approx(np.array([expected_color] * expected_count))


def test_head_arrow_follows_yaw_and_is_absent_when_unknown(pose):
    turned = replace(pose, head_yaw=HeadYaw.RIGHT, head_angle=math.pi / 2)

    tail, tip = get_markers(turned)["head_yaw"].points

    assert tip.x - tail.x > 0.25
    tail, tip = get_markers(turned, is_mirrored=True)["head_yaw"].points
    assert (tip.x < tail.x) == bool(pose.body3d)
    assert "head_yaw" not in get_markers(
        replace(pose, head_yaw=HeadYaw.UNKNOWN, head_angle=math.nan)
    )
