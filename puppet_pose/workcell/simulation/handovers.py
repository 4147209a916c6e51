"""Simulated handovers: the robot's tool follows the hand that the handover detector reports."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from puppet_pose.interaction.handover import HandoverDetector
from puppet_pose.interaction.handover_goal import HandoverGoal
from puppet_pose.workcell.capsules import compute_capsule_distances
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation, SimulationStep
from puppet_pose.workcell.simulation.figure import RIGHT_PALM, Appearance
from puppet_pose.workcell.simulation.iiwa import compute_tool_tip, create_robot_solid
from puppet_pose.workcell.simulation.metrics import compute_min_protective_distance
from puppet_pose.workcell.simulation.scenario import Scenario
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.tasks import get_offering_position

COLLABORATIVE_SPEED_SCALE = 0.25
MAX_HAND_DISTANCE = 0.1
"""A handover succeeds if the tool comes this near to the true palm."""
_OFFER_DURATION = 14.0
_SETTLING_TIME = 0.5
_CORE_PARTS = ("head", "left_torso", "right_torso")


class Interruption(StrEnum):
    """What happens after the robot has started to move toward the hand."""

    NONE = auto()
    SECOND_PERSON = auto()
    OPERATOR_STEPS_IN = auto()
    """The operator walks into the robot's workspace, head first."""


def create_handover_scenario(
    seed: int, image_size: tuple[int, int], interruption: Interruption = Interruption.NONE
) -> Scenario:
    """Return a scenario in which a person offers the right hand from a random side of the robot.

    The person stands to the left or the right of the robot as the camera sees it, so that neither
    hides the other.
    """
    uniform = np.random.default_rng(seed).uniform
    bearing = (-1) ** seed * math.radians(uniform(65, 115))
    x, y, radius = math.cos(bearing), math.sin(bearing), uniform(0.75, 0.9)
    hand = (radius * x, radius * y, uniform(0.35, 0.6))
    operator = Actor((5.8 * x, 5.8 * y), 0.5, height=uniform(1.65, 1.85))
    operator.walk_to(get_offering_position(hand), speed=1.5).turn_to((0, 0)).reach_to(hand)
    actors = [operator]
    if interruption == Interruption.OPERATOR_STEPS_IN:
        operator.wait(2).walk_to((0.35 * x, 0.35 * y), speed=0.6).wait(1)
    elif interruption == Interruption.SECOND_PERSON:
        appearance = Appearance(shirt=(45, 45, 185))
        other = Actor((-5.8 * x, -5.8 * y), operator.end_time - 1, appearance=appearance)
        actors.append(other.walk_to((-0.6 * x, -0.6 * y), speed=1.5).wait(1))
        operator.wait_until(other.end_time)
    else:
        operator.wait(_OFFER_DURATION)
    return Scenario(
        name=str(interruption),
        seed=seed,
        duration=operator.end_time,
        frame_rate=10,
        cameras={"": CameraSpec(size=image_size)},
        actors=actors,
        settings=CellSettings(robot="lbr", collaborative_speed_scale=COLLABORATIVE_SPEED_SCALE),
    )


@dataclass
class HandoverMetrics:
    min_hand_distance: float = math.inf
    """Meters between the tool's tip and the operator's true palm."""
    collaborative_running_count: int = 0
    """Frames in which the robot runs in the collaborative mode."""
    intrusion_count: int = 0
    """Frames in that mode with the operator's head or torso, or anyone else, too near."""
    violation_count: int = 0
    """Those of them in which the robot runs."""


def run_handover(simulation: CellSimulation) -> Iterator[SimulationStep]:
    """Run the scenario. From the first offer on, the mode is collaborative and the tool follows."""
    detector, follower, camera = HandoverDetector(), HandoverGoal(), simulation.cameras[0]
    for step in simulation.run_scenario():
        tip = compute_tool_tip(simulation.robot.link_poses)
        robot_points = np.array([tip, np.zeros(3)])
        detector.update(camera.poses, step.time, camera.geometry.cell_from_camera, robot_points)
        offer = detector.get_offered_hand(step.time)
        goal = follower.update_goal(offer.position if offer else None, tip, step.time)
        if goal is not None:
            simulation.monitor.set_collaborative(True, simulation.now)
            simulation.tool_goal = goal
        elif simulation.tool_goal is not None:
            simulation.tool_goal = tip
        yield step


def measure_handover(simulation: CellSimulation) -> HandoverMetrics:
    """Run the scenario, or until the tool has stopped at the hand if nothing interrupts it."""
    scenario, metrics, arrival_time = simulation.scenario, HandoverMetrics(), math.inf
    for step in run_handover(simulation):
        if not step.result.is_collaborative:
            continue
        link_poses, is_running = simulation.robot.link_poses, step.result.speed_scale > 0
        robot = create_robot_solid(link_poses).capsules
        is_intrusion = False
        for state in step.states:
            gaps = compute_capsule_distances(state.solid.capsules, robot).min(axis=1)
            limit = compute_min_protective_distance(scenario.settings)
            if state.actor is scenario.actors[0]:
                distance = math.dist(state.joints[RIGHT_PALM], compute_tool_tip(link_poses))
                metrics.min_hand_distance = min(metrics.min_hand_distance, distance)
                gaps = gaps[np.isin(state.solid.capsules.names, _CORE_PARTS)]
                limit = scenario.settings.collaborative_distance
            is_intrusion |= bool(gaps.min() < limit)
        metrics.collaborative_running_count += is_running
        metrics.intrusion_count += is_intrusion
        metrics.violation_count += is_intrusion and is_running
        if metrics.min_hand_distance <= MAX_HAND_DISTANCE:
            arrival_time = min(arrival_time, step.time)
        if scenario.name == Interruption.NONE and step.time > arrival_time + _SETTLING_TIME:
            break
    return metrics
