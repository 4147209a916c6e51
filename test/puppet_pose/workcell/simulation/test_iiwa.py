import math

import numpy as np
import pytest

from puppet_pose.workcell.robot_model import RobotModel, RobotSettings
from puppet_pose.workcell.simulation.iiwa import (
    SimulatedIiwa,
    compute_link_poses,
    compute_tool_tip,
    compute_working_angles,
    create_robot_solid,
)


def test_upright_arm_has_height_of_iiwa_14():
    flange = compute_link_poses(np.zeros(7))["lbr_link_ee"][:3, 3]

    assert flange == pytest.approx([0, 0, 0.36 + 0.42 + 0.40 + 0.126])


def test_monitor_capsules_enclose_rendered_arm():
    link_poses = compute_link_poses(compute_working_angles(0.3))
    model = RobotModel.from_settings(RobotSettings(robot="lbr")).compute_capsules(link_poses)
    arm = create_robot_solid(link_poses).capsules

    distances = model.compute_distances(arm.ends.reshape(-1, 3)).min(axis=0)

    assert (distances <= -np.repeat(arm.radii, 2)).all()


@pytest.mark.parametrize("speed_scale", [0.0, 0.25, 1.0])
def test_cycle_advances_in_proportion_to_speed_scale(speed_scale):
    robot = SimulatedIiwa(cycle_time=8)

    robot.advance_cycle(2.0, speed_scale)

    assert robot.angles == pytest.approx(compute_working_angles(0.25 * speed_scale))


def test_tool_reaches_goal_at_scaled_speed_and_returns_to_cycle():
    robot, goal = SimulatedIiwa(), np.array([0.2, -0.8, 0.5])
    tips = []

    for _ in range(100):
        robot.approach_goal(goal, 0.1, 0.25)
        tips.append(compute_tool_tip(robot.link_poses))
    for _ in range(40):
        robot.advance_cycle(0.1, 1.0)

    assert math.dist(tips[-1], goal) < 0.005
    assert np.linalg.norm(np.diff(tips, axis=0), axis=1).max() == pytest.approx(0.025, rel=0.05)
    assert math.dist(compute_tool_tip(robot.link_poses), goal) > 0.3
