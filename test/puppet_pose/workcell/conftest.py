"""Runs the monitor in the simulated cell: a camera at x = 5.2 m that looks at the robot."""

from dataclasses import dataclass

import pytest

from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation
from puppet_pose.workcell.simulation.scenario import Scenario
from puppet_pose.workcell.simulation.solids import Room

MIN_PROTECTIVE_DISTANCE = 1.09


@dataclass
class CellRun:
    simulation: CellSimulation
    steps: list

    @property
    def monitor(self):
        return self.simulation.monitor

    @property
    def result(self):
        return self.steps[-1].result

    def get_result(self, time):
        return next(step.result for step in self.steps if step.time >= time)

    def get_reasons(self, start_time):
        return {step.result.reason for step in self.steps if step.time >= start_time}

    def assert_stopped_during_intrusions(self):
        intrusions = [step for step in self.steps if step.true_gap < MIN_PROTECTIVE_DISTANCE]
        assert intrusions, "nobody came inside the protective distance"
        assert [step.time for step in intrusions if step.result.speed_scale] == []

    def assert_running_from(self, start_time):
        results = [step.result for step in self.steps if step.time >= start_time]
        assert results, "the scenario has already ended"
        assert [result.detail for result in results if not result.speed_scale] == []


@pytest.fixture(scope="session")
def run_cell():
    """A function that learns the scene and plays a scenario at 10 fps.

    `actions` maps a time to a function of the monitor and its clock. `settings` are CellSettings,
    and other arguments are fields of Scenario.
    """

    def run_cell(duration, *actors, furniture=(), settings=None, actions=None, **fields):
        scenario = Scenario(
            duration=duration,
            actors=actors,
            room=Room(tuple(furniture)),
            settings=CellSettings(**{"robot": "lbr", **(settings or {})}),
            **{"frame_rate": 10.0, **fields},
        )
        run, pending = CellRun(CellSimulation(scenario), []), dict(actions or {})
        for step in run.simulation.run_scenario():
            run.steps.append(step)
            for time in [time for time in pending if time <= step.time]:
                pending.pop(time)(run.monitor, run.simulation.now)
        return run

    return run_cell
