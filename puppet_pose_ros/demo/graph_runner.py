"""A private ROS graph in which the demos, tests and benchmarks start nodes and observe them."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from puppet_pose.errors import PuppetPoseError
from puppet_pose_ros.demo.processes import (
    NodeProcess,
    get_node_command,
    restrict_discovery_to_localhost,
)

WAIT_TIMEOUT = 90


@contextmanager
def start_private_graph() -> Iterator[None]:
    """Initialize ROS for this machine only. An error or Ctrl-C exits without a traceback."""
    restrict_discovery_to_localhost()
    # The default action of SIGTERM would leave the nodes running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    except PuppetPoseError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        rclpy.try_shutdown()


class GraphRunner(ExitStack):
    """One namespace. Its nodes stop with the `with` block. Callbacks run only while it waits."""

    def __init__(self, namespace: str) -> None:
        super().__init__()
        self.namespace = f"/{namespace}"
        self.node = rclpy.create_node("graph_runner", namespace=self.namespace)
        self.required_processes: dict[str, NodeProcess] = {}
        """The processes whose exit is an error, by name."""
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.callback(self.node.destroy_node)
        self.callback(self._executor.shutdown)

    def start_node(
        self,
        executable: str | Path,
        *,
        parameter_file: Path | None = None,
        remappings: dict[str, str] | None = None,
        subnamespace: str = "",
        **parameters: object,
    ) -> NodeProcess:
        """Start one of the package's executables, or a script given by its absolute path."""
        command = get_node_command(
            executable,
            parameters,
            namespace=f"{self.namespace}/{subnamespace}",
            remappings=remappings,
            parameter_file=parameter_file,
        )
        return self.start_process(command, f"{subnamespace}/{Path(executable).stem}".lstrip("/"))

    def start_process(self, command: Sequence[str], name: str = "") -> NodeProcess:
        process = self.enter_context(NodeProcess(command))
        self.required_processes[name or Path(command[1]).stem] = process
        return process

    def collect_messages(self, message_type: type, topic: str, qos: Any = 200) -> list[Any]:
        """Return a list to which arriving messages are appended."""
        messages: list[Any] = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def spin_for(self, duration: float) -> None:
        """Run callbacks for `duration` seconds."""
        end_time = time.monotonic() + duration
        while (remaining_time := end_time - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=remaining_time)

    def wait_until[Result](
        self,
        condition: Callable[[], Result | None],
        description: str,
        *,
        on_poll: Callable[[], object] = lambda: None,
        period: float = 0.02,
    ) -> Result:
        """Return the first true value of `condition`, and call `on_poll` once each `period`.

        `description` names the condition in the error that a timeout raises.
        """
        deadline = time.monotonic() + WAIT_TIMEOUT
        while not (value := condition()):
            for name, process in self.required_processes.items():
                if process.poll() is not None:
                    raise PuppetPoseError(
                        f"{name} exited with status {process.returncode} "
                        f"while waiting for {description}"
                    )
            if time.monotonic() > deadline:
                raise PuppetPoseError(f"timed out after {WAIT_TIMEOUT} s waiting for {description}")
            on_poll()
            self.spin_for(period)
        return value

    def call_service(
        self,
        service_type: Any,
        service: str,
        *,
        on_poll: Callable[[], object] = lambda: None,
        **fields: object,
    ) -> Any:
        """Return the response to a request with these fields."""
        client = self.node.create_client(service_type, service)
        self.wait_until(client.service_is_ready, f"the service {service}")
        future = client.call_async(service_type.Request(**fields))
        self.wait_until(future.done, f"the response of {service}", on_poll=on_poll)
        self.node.destroy_client(client)
        return future.result()
