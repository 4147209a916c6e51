"""The services that select a person or reset the tracker."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from puppet_pose.errors import InputError
from puppet_pose.skeleton import KEYPOINT_COUNT
from puppet_pose_ros.conversions.stamps import stamp_to_nanoseconds
from puppet_pose_ros.node_support.lifecycle_node import create_steady_timer
from puppet_pose_ros.srv import InitializePose, SelectId, SelectPerson
from puppet_pose_ros.tracking.tracker_session import TrackerSession

SELECTION_TIMEOUT = 10.0
_SELECTION_POLL_PERIOD = 0.05


class TrackerServices:
    """`get_session` raises `InputError` while the node is not active."""

    def __init__(self, node: Node, get_session: Callable[[], TrackerSession]) -> None:
        self._node, self._get_session = node, get_session
        self._is_selecting = False
        node.create_service(InitializePose, "initialize_pose", self._initialize_pose)
        node.create_service(SelectId, "select_id", self._select_id)
        node.create_service(Trigger, "clear_selection", self._clear_selection)
        node.create_service(Trigger, "reset", self._reset_tracker)
        # While a callback awaits its result, it blocks the other callbacks of its group.
        group = ReentrantCallbackGroup()
        node.create_service(
            SelectPerson, "select_person", self._select_person, callback_group=group
        )

    def _initialize_pose(
        self, request: InitializePose.Request, response: InitializePose.Response
    ) -> InitializePose.Response:
        with _report_result(response):
            session, coordinates = self._get_session(), np.array(request.keypoints)
            if coordinates.size / 2 not in KEYPOINT_COUNT.values():
                raise InputError(
                    "keypoints must be 18 numbers, x and y of nine joints, or 30 for the full "
                    f"body, not {coordinates.size}"
                )
            frame = session.get_frame(stamp_to_nanoseconds(request.stamp))
            response.id = session.initialize_pose(frame, coordinates.reshape(-1, 2))
        return response

    def _select_id(
        self, request: SelectId.Request, response: SelectId.Response
    ) -> SelectId.Response:
        with _report_result(response):
            self._get_session().select_id(request.id)
        return response

    def _clear_selection(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with _report_result(response):
            self._get_session().clear_selection()
        return response

    def _reset_tracker(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with _report_result(response):
            self._get_session().reset_tracker()
        return response

    async def _select_person(
        self, request: SelectPerson.Request, response: SelectPerson.Response
    ) -> SelectPerson.Response:
        with _report_result(response):
            session, point = self._get_session(), (request.x, request.y)
            if self._is_selecting:
                raise InputError("another select_person request is in progress")
            previous_id = session.state.selected_id
            session.select_point(point)
            await self._wait_for_selection(session)
            state = session.state
            if state.is_selecting:
                raise InputError("images have stopped; the search continues when they resume")
            pose = state.primary_pose
            is_at_point = pose and np.linalg.norm(pose.keypoints - point, axis=1).min() < pose.scale
            if state.selected_id is None or (state.selected_id == previous_id and not is_at_point):
                raise InputError(f"found nobody at ({request.x:g}, {request.y:g})")
            response.id = state.selected_id
        return response

    async def _wait_for_selection(self, session: TrackerSession) -> None:
        future, deadline = Future(), time.monotonic() + SELECTION_TIMEOUT

        def poll_selection() -> None:
            is_finished = not session.state.is_selecting or time.monotonic() > deadline
            if is_finished and not future.done():
                future.set_result(None)

        timer = create_steady_timer(self._node, _SELECTION_POLL_PERIOD, poll_selection)
        self._is_selecting = True
        await future
        self._is_selecting = False
        self._node.destroy_timer(timer)


@contextmanager
def _report_result(response: Any) -> Iterator[None]:
    """Set `success`, or put the exception in `message`. It would otherwise end the executor."""
    try:
        yield
    except Exception as error:
        response.message = str(error) if isinstance(error, InputError) else repr(error)
    else:
        response.success = True
