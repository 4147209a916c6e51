"""The rate, latency and errors of one input of a node."""

import math
import statistics
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node

from puppet_pose.errors import InputError
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport

AVERAGING_TIME = 2.0
MIN_LOG_INTERVAL = 10.0


class InputStatistics:
    """`input_name` is one input in a log message, such as "an image"."""

    def __init__(self, node: Node, input_name: str) -> None:
        self._logger, self._input_name = node.get_logger(), input_name
        self.processed_count = self.rejected_count = 0
        self._latencies: deque[tuple[float, float]] = deque(maxlen=512)
        self._last_error = ""
        self._error_time = self._log_time = -math.inf

    @property
    def error_message(self) -> str | None:
        """Why an input was rejected, if one was within `AVERAGING_TIME`."""
        return self._last_error if time.monotonic() - self._error_time < AVERAGING_TIME else None

    @contextmanager
    def guard_processing(self, receive_time: float) -> Iterator[None]:
        """Count the processing of an input that arrived at this `time.monotonic`.

        An exception rejects the input: it is logged and suppressed, so the node keeps running.
        """
        try:
            yield
        except InputError as error:
            self._record_error(str(error))
        except Exception as error:
            self._record_error(repr(error), f"\n{traceback.format_exc()}")
        else:
            self.processed_count += 1
            now = time.monotonic()
            self._latencies.append((now, now - receive_time))

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        start_time = time.monotonic() - AVERAGING_TIME
        latencies = [value for end_time, value in self._latencies.copy() if end_time > start_time]
        report.values["rate_hz"] = f"{len(latencies) / AVERAGING_TIME:.1f}"
        report.values["latency_ms"] = f"{1e3 * statistics.median(latencies or [math.nan]):.1f}"
        report.values["processed"] = self.processed_count
        report.values["refused"] = self.rejected_count
        if error_message := self.error_message:
            (report.warnings if latencies else report.errors).append(error_message)

    def _record_error(self, cause: str, stack_trace: str = "") -> None:
        self.rejected_count += 1
        self._last_error, self._error_time = (
            f"dropped {self._input_name}: {cause}",
            time.monotonic(),
        )
        if self._error_time - self._log_time >= MIN_LOG_INTERVAL:
            self._log_time = self._error_time
            self._logger.warning(self._last_error + stack_trace)
