import pytest

from puppet_pose.workcell.simulation.cell_simulation import CellSimulation
from puppet_pose.workcell.simulation.handovers import (
    Interruption,
    create_handover_scenario,
    measure_handover,
)


def test_tool_reaches_offered_hand_with_real_tracker():
    scenario = create_handover_scenario(1, (640, 480))

    metrics = measure_handover(CellSimulation(scenario, use_tracker=True))

    assert metrics.min_hand_distance < 0.1


@pytest.mark.parametrize(
    "interruption", [Interruption.SECOND_PERSON, Interruption.OPERATOR_STEPS_IN]
)
def test_intrusion_stops_robot_in_collaborative_mode(interruption):
    scenario = create_handover_scenario(0, (160, 120), interruption)

    metrics = measure_handover(CellSimulation(scenario))

    assert metrics.collaborative_running_count > 0
    assert metrics.intrusion_count > 0
    assert metrics.violation_count == 0
