"""Whether each input is alive. Every `now` is seconds on a steady clock."""

import math
import zlib
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import cv2

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.separation_result import Fault, Reason

CLOCK_TOLERANCE = 0.1
"""How far a stamp may be ahead of the node's clock."""
_CHECKSUM_ROW_COUNT = 60
_HISTORY_LENGTH, _SEQUENCE_LENGTH, _SHUFFLE_WINDOW = 64, 4, 16
_THUMBNAIL_SIDE = 128
_EDGE_THRESHOLD, _MIN_EDGE_FRACTION = 14, 0.02


class MessageTiming(NamedTuple):
    """When a message was captured and received."""

    stamp: float
    age: float
    """The node's clock minus `stamp`, on receipt."""
    now: float
    """The steady clock on receipt."""

    def compute_age(self, now: float) -> float:
        """Return the age of `stamp` at the steady time `now`."""
        return max(self.age, 0.0) + max(now - self.now, 0.0)


class InputFaultError(InputError):
    """A message that cannot be used, for a reason other than its own input's."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class InputWatchdog:
    """One input, which must keep arriving with new and recent stamps.

    A single unusable message is treated as a lost one. The second in a row is a fault at once.
    """

    def __init__(self, name: str, reason: Reason, settings: CellSettings) -> None:
        self.name, self._reason, self._settings = name, reason, settings
        self.last_timing: MessageTiming | None = None
        """Of the last usable message."""
        self._error: tuple[Fault, float, int] | None = None

    def process_message(self, timing: MessageTiming, process: Callable[[], None]) -> None:
        """Call `process` if the message is new and recent, and record its `InputError`."""
        if self.check_stamp(timing):
            try:
                process()
            except InputError as error:
                self.record_exception(timing.now, error)
            else:
                self.record_message(timing)

    def check_stamp(self, timing: MessageTiming) -> bool:
        """Return whether a message is new and recent. Record an error if it is not recent."""
        if self.last_timing and timing.stamp == self.last_timing.stamp:
            return False
        if timing.age < -CLOCK_TOLERANCE:
            problem = f"{-timing.age:.2f} s in the future"
        elif not timing.age <= self._settings.max_age:
            problem = (
                f"{timing.age:.2f} s old, which exceeds max_age ({self._settings.max_age:g} s)"
            )
        else:
            return True
        self.record_error(
            timing.now, f"The stamp of {self.name} is {problem}. Check the clock synchronization."
        )
        return False

    def record_message(self, timing: MessageTiming) -> None:
        """Record a usable message."""
        self.last_timing, self._error = timing, None

    def record_error(self, now: float, detail: str, reason: Reason | None = None) -> None:
        """Record an unusable message."""
        error_count = self._error[2] + 1 if self._error else 1
        self._error = Fault(reason or self._reason, detail), now, error_count

    def record_exception(self, now: float, error: Exception) -> None:
        """Record a message whose processing has raised `error`."""
        detail = str(error) if isinstance(error, InputError) else repr(error)
        self.record_error(now, detail, error.reason if isinstance(error, InputFaultError) else None)

    def get_fault(self, now: float) -> Fault | None:
        """Return why the input cannot be used at `now`, or None."""
        timing, error, timeout = self.last_timing, self._error, self._settings.input_timeout
        is_silent = timing is None or now - timing.now > timeout
        if error and now - error[1] <= timeout and (is_silent or error[2] > 1):
            return error[0]
        if timing is None and error is None:
            return Fault(Reason.STARTING, f"Waiting for {self.name}.")
        if timing is None or is_silent:
            detail = f"There is nothing new from {self.name} within input_timeout ({timeout:g} s)."
            return Fault(self._reason, detail)
        if timing.compute_age(now) > self._settings.max_age:
            detail = (
                f"The data of {self.name} is older than max_age ({self._settings.max_age:g} s)."
            )
            return Fault(self._reason, detail)
        return None


class StaleImageDetector:
    """Detects a driver that repeats images. A live sensor has noise, so it never does."""

    def __init__(self, frozen_timeout: float) -> None:
        self._frozen_timeout = frozen_timeout
        self._checksums: deque[int] = deque(maxlen=_HISTORY_LENGTH)
        self._change_time = -math.inf
        self._is_cycling = False

    def check_image(self, image: Image, now: float) -> str:
        """Return how the images repeat, or an empty string if `image` is live."""
        checksum = zlib.crc32(image[:: max(1, len(image) // _CHECKSUM_ROW_COUNT)].tobytes())
        if not self._checksums or checksum != self._checksums[-1]:
            self._change_time = now
            self._is_cycling = checksum in self._checksums and self._is_cycle(checksum)
            self._checksums.append(checksum)
        if self._is_cycling:
            return "cycles through old images"
        if now - self._change_time > self._frozen_timeout:
            return f"repeats one image for more than frozen_timeout ({self._frozen_timeout:g} s)"
        return ""

    def _is_cycle(self, checksum: int) -> bool:
        """Return whether the latest images repeat an earlier sequence, or a few in any order."""
        history = [*self._checksums, checksum]
        recent = history[-_SHUFFLE_WINDOW:]
        return len(recent) - len(set(recent)) >= _SHUFFLE_WINDOW // 2 or any(
            history[start : start + _SEQUENCE_LENGTH] == history[-_SEQUENCE_LENGTH:]
            for start in range(len(history) - _SEQUENCE_LENGTH)
        )


def is_lens_covered(frame: Frame) -> bool:
    """Return whether the image has almost no edges, as under a cap, in darkness or in glare."""
    window = Window.from_image_size(frame.width, frame.height, max_side=_THUMBNAIL_SIDE)
    thumbnail = frame.crop_rgb(window, border=cv2.BORDER_REPLICATE)
    # Averaging removes the noise of a dark sensor, and the second derivative any smooth glow.
    gray = cv2.pyrDown(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY))
    is_edge = abs(cv2.Laplacian(gray, cv2.CV_32F)[1:-1, 1:-1]) > _EDGE_THRESHOLD
    return bool(is_edge.mean() <= _MIN_EDGE_FRACTION)
