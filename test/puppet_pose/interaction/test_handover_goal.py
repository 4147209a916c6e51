import numpy as np
import pytest

from puppet_pose.interaction.handover_goal import CLEARANCE, HandoverGoal

PALM = np.array([0.8, 0.0, 0.5])


@pytest.mark.parametrize(
    ("tool_distance", "elapsed_time", "is_goal_expected"),
    [
        pytest.param(0.2, 1.0, True, id="final_approach"),
        pytest.param(0.5, 0.1, False, id="tool_too_far"),
        pytest.param(0.2, 2.5, False, id="timeout"),
        pytest.param(0.2, -60.0, False, id="clock_stepped_back"),
    ],
)
def test_goal_outlasts_offer_only_in_final_approach(tool_distance, elapsed_time, is_goal_expected):
    follower, tool_tip = HandoverGoal(), PALM - (tool_distance, 0, 0)

    offered_goal = follower.update_goal(PALM, tool_tip, 100.0)
    later_goal = follower.update_goal(None, tool_tip, 100.0 + elapsed_time)

    assert offered_goal == pytest.approx([0.8, 0, 0.5 + CLEARANCE])
    assert (later_goal is not None) == is_goal_expected
