"""Conversions between `Pose` and its messages."""

import math

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import Header

from puppet_pose.pose import Body3D, HeadYaw, Pose, State
from puppet_pose.skeleton import KEYPOINT_COUNT
from puppet_pose_ros import msg

_UPPER_COUNT = KEYPOINT_COUNT["upper"]


def pose_to_message(header: Header, pose: Pose) -> msg.UpperBodyPose:
    columns = (pose.keypoints, pose.confidence, pose.uncertainty, pose.occluded)
    keypoints = [
        msg.Keypoint(x=x, y=y, confidence=confidence, uncertainty=uncertainty, occluded=occluded)
        for (x, y), confidence, uncertainty, occluded in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
    joints = _body_to_messages(pose.body3d) if pose.body3d else []
    return msg.UpperBodyPose(
        header=header,
        id=int(pose.id),
        selected=bool(pose.selected),
        state=int(pose.state),
        keypoints=keypoints[:_UPPER_COUNT],
        legs=keypoints[_UPPER_COUNT:],
        scale=float(pose.scale),
        build=int(pose.build),
        head_yaw=int(pose.head_yaw),
        head_yaw_probabilities=pose.head_yaw_probabilities.astype(np.float32),
        head_angle=float(pose.head_angle),
        body_angle=float(pose.body_angle),
        keypoints_3d=joints[:_UPPER_COUNT],
        legs_3d=joints[_UPPER_COUNT:-2],
        palms_3d=joints[-2:],
    )


def make_lost_message(header: Header, selected_id: int | None) -> msg.UpperBodyPose:
    """Return the pose of a selected person who is lost, or an empty pose for None."""
    missing = msg.Keypoint(x=math.nan, y=math.nan, uncertainty=math.nan, occluded=True)
    return msg.UpperBodyPose(
        header=header,
        id=selected_id or 0,
        selected=selected_id is not None,
        state=msg.UpperBodyPose.LOST,
        keypoints=[missing] * _UPPER_COUNT,
        scale=math.nan,
        head_angle=math.nan,
        body_angle=math.nan,
    )


def make_head_yaw_message(person: msg.UpperBodyPose) -> msg.HeadYaw:
    return msg.HeadYaw(
        header=person.header,
        id=person.id,
        yaw=person.head_yaw,
        probabilities=person.head_yaw_probabilities,
        angle=person.head_angle,
    )


def pose_from_message(person: msg.UpperBodyPose) -> Pose:
    """Return the pose in a message whose state is not LOST."""
    keypoints = [*person.keypoints, *person.legs]
    joints = [*person.keypoints_3d, *person.legs_3d, *person.palms_3d]
    return Pose(
        id=person.id,
        selected=person.selected,
        state=State(person.state),
        keypoints=np.array([(point.x, point.y) for point in keypoints]),
        confidence=np.array([point.confidence for point in keypoints]),
        uncertainty=np.array([point.uncertainty for point in keypoints]),
        occluded=np.array([point.occluded for point in keypoints]),
        scale=person.scale,
        build=person.build,
        head_yaw=HeadYaw(person.head_yaw),
        head_yaw_probabilities=np.array(person.head_yaw_probabilities, dtype=float),
        head_angle=person.head_angle,
        body_angle=person.body_angle,
        body3d=_body_from_messages(joints) if joints else None,
    )


def _body_to_messages(body: Body3D) -> list[msg.Keypoint3D]:
    columns = (body.positions, body.velocities, body.uncertainty, body.from_depth)
    return [
        msg.Keypoint3D(
            position=Point(x=x, y=y, z=z),
            velocity=Vector3(x=dx, y=dy, z=dz),
            uncertainty=uncertainty,
            from_depth=from_depth,
        )
        for (x, y, z), (dx, dy, dz), uncertainty, from_depth in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def _body_from_messages(joints: list[msg.Keypoint3D]) -> Body3D:
    return Body3D(
        positions=np.array([(j.position.x, j.position.y, j.position.z) for j in joints]),
        velocities=np.array([(j.velocity.x, j.velocity.y, j.velocity.z) for j in joints]),
        uncertainty=np.array([joint.uncertainty for joint in joints]),
        from_depth=np.array([joint.from_depth for joint in joints]),
    )
