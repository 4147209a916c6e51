"""Shortest walking paths around furniture, on a visibility graph."""

import itertools

import numpy as np
from scipy.sparse.csgraph import shortest_path

from puppet_pose.errors import InputError
from puppet_pose.workcell.simulation.solids import Box, Point2, Room

BODY_CLEARANCE = 0.3
"""Meters between a walking person's axis and any box."""


def _inflate_box(box: Box, margin: float) -> Box:
    (min_x, min_y, _), (max_x, max_y, _) = box.min_corner, box.max_corner
    return Box((min_x - margin, min_y - margin, -1.0), (max_x + margin, max_y + margin, 1.0))


def is_position_free(boxes: tuple[Box, ...], position: Point2, margin: float) -> bool:
    """Return whether `position` is outside the footprints of `boxes`, enlarged by `margin`."""
    return not any(
        all(box.min_corner[i] - margin < position[i] < box.max_corner[i] + margin for i in (0, 1))
        for box in boxes
    )


def plan_path(room: Room, start: Point2, goal: Point2) -> list[Point2]:
    """Return the waypoints after `start`. Raise `InputError` if the furniture blocks every path."""
    corner_boxes = [_inflate_box(box, BODY_CLEARANCE + 0.02) for box in room.boxes]
    corners = [
        (x, y)
        for box in corner_boxes
        for x, y in itertools.product(*zip(box.min_corner[:2], box.max_corner[:2], strict=True))
        if not is_position_free((room.interior,), (x, y), -BODY_CLEARANCE)
    ]
    nodes = [start, goal, *corners]
    points = np.array([(*node, 0.0) for node in nodes])
    lengths = np.linalg.norm(points[:, None] - points, axis=2)
    for box, (index, point) in itertools.product(room.boxes, enumerate(points)):
        lengths[index, _inflate_box(box, BODY_CLEARANCE).intersects_segments(point, points)] = 0
    _, predecessors = shortest_path(lengths, indices=0, return_predecessors=True)
    if predecessors[1] < 0:
        raise InputError(f"The furniture blocks every path from {start} to {goal}.")
    indices = [1]
    while predecessors[indices[-1]] != 0:
        indices.append(predecessors[indices[-1]])
    return [nodes[index] for index in reversed(indices)]
