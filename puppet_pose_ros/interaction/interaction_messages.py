"""Gestures, attention and the offered hand as messages."""

import math
from collections.abc import Mapping

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import Header

from puppet_pose.interaction.attention import Attention
from puppet_pose.interaction.gestures import ActiveGestures
from puppet_pose.interaction.handover import OfferedHand
from puppet_pose_ros import msg
from puppet_pose_ros.interaction.geometry_messages import create_pose_message

_UNKNOWN_VECTOR = np.full(3, math.nan)


def gestures_to_message(header: Header, gestures: Mapping[int, ActiveGestures]) -> msg.GestureArray:
    message = msg.GestureArray(header=header)
    for person_id, active_gestures in gestures.items():
        for gesture, active in active_gestures.items():
            origin, direction = (
                dict(zip("xyz", vector.tolist(), strict=True))
                for vector in active.ray or (_UNKNOWN_VECTOR, _UNKNOWN_VECTOR)
            )
            message.gestures.append(
                msg.Gesture(
                    person_id=person_id,
                    name=gesture.value,
                    duration=active.duration,
                    ray_origin=Point(**origin),
                    ray_direction=Vector3(**direction),
                )
            )
    return message


def attention_to_message(
    header: Header, attention: Mapping[int, Mapping[str, Attention]]
) -> msg.AttentionArray:
    entries = [
        msg.Attention(
            person_id=person_id,
            target=target,
            angle=entry.angle,
            is_looking=entry.is_looking,
            duration=entry.duration,
        )
        for person_id, entries_by_target in attention.items()
        for target, entry in entries_by_target.items()
    ]
    return msg.AttentionArray(header=header, entries=entries)


def offered_hand_to_message(header: Header, hand: OfferedHand | None) -> msg.OfferedHand:
    if hand is None:
        pose = create_pose_message(_UNKNOWN_VECTOR, np.eye(3))
        return msg.OfferedHand(header=header, pose=pose, uncertainty=math.nan, duration=math.nan)
    return msg.OfferedHand(
        header=header,
        is_offered=True,
        person_id=hand.person_id,
        side=hand.side,
        pose=create_pose_message(hand.position, hand.cell_from_hand[:3, :3]),
        uncertainty=hand.uncertainty,
        duration=hand.duration,
    )
