"""The goal of the tool in a handover, also at the end, when the tool hides the hand."""

import math

import numpy as np

from puppet_pose.arrays import Points

CLEARANCE = 0.02
"""Meters from the palm up to the goal."""
FINAL_APPROACH_DISTANCE = 0.3
FINAL_APPROACH_TIMEOUT = 2.0


class HandoverGoal:
    """Follows the offered hand, and completes an approach that had nearly ended.

    The robot's mask covers the wrist when the tool is about 0.2 m away, which withdraws the offer.
    """

    def __init__(self) -> None:
        self._goal: Points | None = None
        self._offer_time = -math.inf

    def update_goal(self, palm: Points | None, tool_tip: Points, now: float) -> Points | None:
        """Return where the tool's tip should go, or None if it must stand still.

        `palm` is None while no hand is offered. The last goal then stays valid for
        `FINAL_APPROACH_TIMEOUT` seconds, if the tip is within `FINAL_APPROACH_DISTANCE` of it.
        """
        if palm is not None:
            self._goal, self._offer_time = np.add(palm, (0, 0, CLEARANCE)), now
        elif self._goal is not None and not (
            0 <= now - self._offer_time <= FINAL_APPROACH_TIMEOUT
            and math.dist(tool_tip, self._goal) <= FINAL_APPROACH_DISTANCE
        ):
            self._goal = None
        return self._goal
