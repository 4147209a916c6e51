"""Checks that a joint_trajectory_controller receives the speed scaling factor and obeys it."""

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.task import Future

_PARAMETER_NAMES = (
    "speed_scaling.initial_scaling_factor",
    "speed_scaling.state_interface",
    "speed_scaling.command_interface",
)


class ControllerCheck:
    """`topic` is the controller's resolved `~/speed_scaling_input`."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, topic
        self._controller = topic.rpartition("/")[0]
        self._client = node.create_client(GetParameters, f"{self._controller}/get_parameters")
        self._subscription_ids: set[bytes] = set()
        self._request: Future | None = None

    def poll_errors(self) -> list[str]:
        """Return the reasons why the robot might not follow the factor. Call it periodically."""
        errors = []
        if (publisher_count := self._node.count_publishers(self._topic)) > 1:
            errors.append(
                f"{self._topic} has {publisher_count} publishers, so another node can override a "
                "factor of 0 (a killed publisher stays listed for about 20 s)"
            )
        subscription_ids = {
            bytes(endpoint.endpoint_gid)
            for endpoint in self._node.get_subscriptions_info_by_topic(self._topic)
            if f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}" == self._controller
        }
        if subscription_ids != self._subscription_ids:  # The controller was configured again.
            self._subscription_ids, self._request = subscription_ids, None
        if not subscription_ids:
            return [
                *errors,
                f"{self._controller} is not subscribed to {self._topic}, so the robot's speed is "
                "not scaled. Check the controller's name, that it is configured, and that its "
                "only command interface is position",
            ]
        if self._request and self._request.done():
            return errors + self._check_parameters(self._request.result())
        if self._request:
            self._client.remove_pending_request(self._request)
        self._request = self._client.call_async(GetParameters.Request(names=_PARAMETER_NAMES))
        return [*errors, f"waiting for the parameters of {self._controller}"]

    def _check_parameters(self, response: GetParameters.Response) -> list[str]:
        if len(response.values) != len(_PARAMETER_NAMES) or not response.values[0].type:
            return [f"{self._controller} lacks the parameters {', '.join(_PARAMETER_NAMES)}"]
        initial_factor, state_interface, command_interface = response.values
        errors = []
        if initial_factor.double_value != 0:
            errors.append(
                f"{self._controller} has {_PARAMETER_NAMES[0]} {initial_factor.double_value:g}, so "
                "the robot can move before the first factor arrives. Set it to 0.0"
            )
        if state_interface.string_value and not command_interface.string_value:
            errors.append(
                f"{self._controller} has {_PARAMETER_NAMES[1]} {state_interface.string_value!r}, "
                f"which overwrites the factor. Remove it, or also set {_PARAMETER_NAMES[2]}"
            )
        return errors
