"""The monitor's values as messages."""

import math
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.time import Time
from std_msgs.msg import Header

from puppet_pose.arrays import Points
from puppet_pose.workcell.event_log import CellEvent
from puppet_pose.workcell.obstacles import Obstacle
from puppet_pose.workcell.person import Person
from puppet_pose.workcell.separation_result import SeparationResult
from puppet_pose_ros import msg


def points_to_messages(points: Points) -> list[Point]:
    """Return a message for each of the `(..., 3)` points."""
    return [Point(x=x, y=y, z=z) for x, y, z in points.astype(float).reshape(-1, 3).tolist()]


def separation_to_message(header: Header, result: SeparationResult) -> msg.Separation:
    """Return the message for `separation`."""
    message = msg.Separation(
        header=header,
        speed_scale=result.speed_scale,
        reason=result.reason.value,
        detail=result.detail,
        distance=result.distance,
        protective_distance=result.protective_distance,
        age=result.age,
        operator_id=result.operator_id,
        attention_angle=result.attention_angle,
    )
    if pair := result.closest_pair:
        message.person_id, message.closing_speed = pair.person_id, pair.closing_speed
        message.body_part, message.robot_part = pair.body_part, pair.robot_part
        points = np.array([pair.body_point, pair.robot_point])
        message.body_point, message.robot_point = points_to_messages(points)
    return message


def event_to_message(frame: str, event: CellEvent) -> msg.CellEvent:
    """Return the message for `cell_events`."""
    return msg.CellEvent(
        header=Header(stamp=Time(nanoseconds=round(event.time * 1e9)).to_msg(), frame_id=frame),
        event=event.event,
        reason=event.reason,
        detail=event.detail,
        cause=event.cause,
        duration=event.duration,
        position=points_to_messages(np.array(event.position or [math.nan] * 3))[0],
        person_id=event.person_id,
    )


def obstacles_to_message(header: Header, obstacles: Sequence[Obstacle]) -> msg.ObstacleArray:
    """Return the message for `obstacles`."""
    message = msg.ObstacleArray(header=header)
    for obstacle in obstacles:
        x, y, z = obstacle.size.tolist()
        message.obstacles.append(
            msg.Obstacle(
                id=obstacle.id,
                position=points_to_messages(obstacle.position)[0],
                size=Vector3(x=x, y=y, z=z),
                age=obstacle.age,
                is_ignored=obstacle.is_ignored,
            )
        )
    return message


def people_to_message(header: Header, people: Sequence[Person]) -> msg.CellPersonArray:
    """Return the message for `cell_people`."""
    return msg.CellPersonArray(
        header=header,
        people=[
            msg.CellPerson(
                id=person.id,
                cameras=list(person.cameras),
                is_measured=person.is_measured,
                position=points_to_messages(person.position)[0],
                joints=points_to_messages(person.positions),
                heading=person.heading,
            )
            for person in people
        ],
    )
