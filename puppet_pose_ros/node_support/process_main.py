"""The main function of a node's process: create the node, spin it, and exit on a signal."""

import signal
import sys
import threading
from collections.abc import Callable

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from puppet_pose.errors import InputError, PuppetPoseError
from puppet_pose_ros.node_support.parameter_overrides import check_parameter_files

_EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_node(create_node: Callable[[], Node]) -> None:
    """Spin a node until SIGINT or SIGTERM. A `PuppetPoseError` exits with its message.

    The node needs a steady timer, because Python handles a signal only when the executor wakes.
    """
    # On small windows, OpenCV's thread pool costs more CPU time than it saves.
    cv2.setNumThreads(1)
    try:
        for signal_number in _EXIT_SIGNALS:
            signal.signal(signal_number, signal.default_int_handler)
        _initialize_rclpy()
        _spin_until_signal(create_node())
    except KeyboardInterrupt:
        pass
    except PuppetPoseError as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.try_shutdown()


def _initialize_rclpy() -> None:
    check_parameter_files()
    try:
        # rclpy's signal handlers would end the context while a worker is still publishing.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(str(error)) from error


def _spin_until_signal(node: Node) -> None:
    stop_event = threading.Event()
    for signal_number in _EXIT_SIGNALS:
        signal.signal(signal_number, lambda *_: stop_event.set())
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not stop_event.is_set():
            executor.spin_once()
    finally:
        node.destroy_node()
        # Ctrl-C under `ros2 launch` signals twice, and Python removes its handlers as it exits.
        for signal_number in _EXIT_SIGNALS:
            signal.signal(signal_number, signal.SIG_IGN)
