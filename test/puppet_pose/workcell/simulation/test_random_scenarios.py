"""The quick subset of `benchmarks.cell_safety`: one seed for each situation."""

from dataclasses import replace

import pytest

from puppet_pose.workcell.separation_monitor import SeparationMonitor
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation
from puppet_pose.workcell.simulation.hazards import HAZARDS
from puppet_pose.workcell.simulation.metrics import measure_run
from puppet_pose.workcell.simulation.nuisances import NUISANCES
from puppet_pose.workcell.simulation.random_scenarios import (
    MAX_RESUME_DELAY,
    create_hazard_scenario,
    create_nuisance_scenario,
)

HAZARD_NAMES = [hazard.__name__ for hazard in HAZARDS]
WRONG_INSTALLATIONS = {
    *("enter_uncovered_space", "misplace_camera", "use_body_frame", "use_wrong_intrinsics"),
    *("use_wrong_depth_unit", "learn_with_lying_person"),
}
"""The robot need not ever run in these."""


@pytest.mark.parametrize("first_seed", range(len(HAZARDS)), ids=HAZARD_NAMES)
def test_robot_never_runs_with_person_inside_protective_distance(first_seed):
    # The robot never runs in some random layouts. Those prove nothing, so the next seed follows.
    for seed in range(first_seed, 5 * len(HAZARDS), len(HAZARDS)):
        scenario = create_hazard_scenario(seed)

        metrics = measure_run(CellSimulation(scenario))

        assert [(seed, step.time, step.true_gap) for step in metrics.violations] == []
        if metrics.intrusion_count and (
            metrics.running_count or scenario.name in WRONG_INSTALLATIONS
        ):
            return
    pytest.fail("No seed had both a running robot and an intrusion.")


@pytest.mark.parametrize("seed", range(len(NUISANCES)), ids=[n.__name__ for n in NUISANCES])
def test_robot_resumes_within_two_seconds_without_acknowledge(seed):
    metrics = measure_run(CellSimulation(create_nuisance_scenario(seed)))

    assert metrics.max_resume_delay <= MAX_RESUME_DELAY, metrics.needless_stop_reasons
    assert not metrics.violations


def test_monitor_that_never_stops_is_reported_in_every_intrusion_frame(monkeypatch):
    compute_result = SeparationMonitor.compute_result
    monkeypatch.setattr(
        SeparationMonitor,
        "compute_result",
        lambda monitor, now: replace(compute_result(monitor, now), speed_scale=0.01),
    )

    metrics = measure_run(
        CellSimulation(create_hazard_scenario(HAZARD_NAMES.index("hide_behind_screen")))
    )

    assert len(metrics.violations) == metrics.intrusion_count
    assert metrics.hidden_intrusion_count > 0


@pytest.mark.parametrize(
    ("seed", "name"),
    [*((seed, "reach_through_hatch") for seed in (14, 68, 95, 311)), (650, "hide_behind_robot")],
)
def test_robot_stops_for_body_that_gives_few_or_no_depth_samples(seed, name):
    scenario = create_hazard_scenario(seed)

    metrics = measure_run(CellSimulation(scenario))

    assert scenario.name == name
    assert metrics.running_count > 0
    assert metrics.intrusion_count > 0
    assert not metrics.violations
