"""Detects a camera driver whose stamps have a constant offset."""

import statistics
from collections import deque

SAMPLE_COUNT = 30
MIN_OFFSET = 0.15
"""Seconds. Exposure and transport explain less than this."""
MAX_OFFSET = 1.2
"""Seconds. A larger age means another clock, as in a bag, which does not affect tracking."""
MAX_OFFSET_SPREAD = 0.05


class StampAgeMonitor:
    """A queue or a busy network makes the age vary. An offset in the driver does not."""

    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=SAMPLE_COUNT)

    def record_age(self, age: float) -> None:
        """Record the seconds from an image's stamp to its arrival, on the node's clock."""
        self._ages.append(age)

    def get_error_message(self) -> str | None:
        ages = self._ages.copy()
        if len(ages) < SAMPLE_COUNT:
            return None
        low, median, high = statistics.quantiles(ages, n=4)
        if not (MIN_OFFSET < median < MAX_OFFSET and high - low < MAX_OFFSET_SPREAD):
            return None
        return (
            f"image stamps are constantly {median:.2f} s old on arrival. usb_cam 0.8.1 adds such "
            "an offset of up to 1 s: use another release or v4l2_camera. With another driver, "
            "check the clock synchronization"
        )
