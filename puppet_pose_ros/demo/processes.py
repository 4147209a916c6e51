"""Starts this package's nodes as processes, for the demos, tests and benchmarks."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from ament_index_python.packages import get_package_prefix

PACKAGE = "puppet_pose_ros"


def restrict_discovery_to_localhost() -> None:
    """Keep this process and its children off the network and out of other ROS graphs.

    Call it before `rclpy.init`. PUPPET_POSE_DOMAIN_ID selects the domain; the default is random.
    """
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    domain = os.environ.get("PUPPET_POSE_DOMAIN_ID", str(60 + os.getpid() % 20))
    os.environ["ROS_DOMAIN_ID"] = domain


def get_node_command(
    executable: str | Path,
    parameters: Mapping[str, object] | None = None,
    *,
    namespace: str = "",
    remappings: Mapping[str, str] | None = None,
    parameter_file: Path | None = None,
) -> list[str]:
    """Return the command line of one of the package's executables, or of a script's full path."""
    path = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, executable)
    command = [sys.executable, str(path), "--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    if parameter_file:
        command += ["--params-file", str(parameter_file)]
    for name, value in (parameters or {}).items():
        command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    for name, target in (remappings or {}).items():
        command += ["-r", f"{name}:={target}"]
    return command


class NodeProcess(subprocess.Popen[bytes]):
    """A running node. Leaving its `with` block stops it."""

    def __init__(self, command: Sequence[str], *, log: IO[bytes] | None = None) -> None:
        super().__init__(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __exit__(self, *_: object) -> None:
        self.stop_node()

    def stop_node(self, signal_number: int = signal.SIGINT) -> int:
        """Send the signal and return the exit status. A node that hangs is killed."""
        self.send_signal(signal_number)
        try:
            return self.wait(20)
        except subprocess.TimeoutExpired:
            self.kill()
            return self.wait()
