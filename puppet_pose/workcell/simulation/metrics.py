"""Compares the monitor's results with the ground truth of a simulation."""

import math
from collections import Counter
from dataclasses import dataclass, field

from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation, SimulationStep

RESUME_MARGIN = 0.3
"""Meters: the default hysteresis, plus 0.2 m by which the reported gap may be too small."""


def compute_min_protective_distance(settings: CellSettings) -> float:
    """Return the protective distance for inputs of age 0 and the configured speeds.

    The formula is repeated here so that an error in the monitor cannot change the reference.
    """
    human_distance = settings.human_speed * (settings.reaction_time + settings.stopping_time)
    robot_distance = settings.robot_speed * settings.reaction_time + settings.stopping_distance
    return human_distance + robot_distance + settings.intrusion_distance + settings.position_error


@dataclass
class RunMetrics:
    """Counts of frames, unless the name says otherwise."""

    frame_count: int = 0
    running_count: int = 0
    intrusion_count: int = 0
    """A person is inside the protective distance."""
    hidden_intrusion_count: int = 0
    """The same, and no camera sees any of that person's joints."""
    violations: list[SimulationStep] = field(default_factory=list)
    """The intrusions in which the speed scale is above 0."""
    gap_errors: list[float] = field(default_factory=list)
    """The true gap minus the reported one, while a person is within the slowing distance."""
    max_resume_delay: float = 0.0
    """The longest time, in seconds, of a stop with everyone `RESUME_MARGIN` farther out."""
    needless_stop_reasons: Counter[str] = field(default_factory=Counter)
    """The stopped frames with nobody inside the protective distance, by reason."""
    _needless_stop_count: int = 0

    @property
    def availability(self) -> float:
        """The running time, as a fraction of the time with nobody in the protective distance."""
        return self.running_count / max(self.frame_count - self.intrusion_count, 1)

    def record_step(self, simulation: CellSimulation, step: SimulationStep) -> None:
        settings = simulation.scenario.settings
        protective_distance = compute_min_protective_distance(settings)
        is_running, is_intrusion = step.result.speed_scale > 0, step.true_gap < protective_distance
        self.frame_count += 1
        self.running_count += is_running
        self.intrusion_count += is_intrusion
        if is_intrusion and (state := step.nearest_state):
            is_visible = any(camera.is_person_visible(state) for camera in simulation.cameras)
            self.hidden_intrusion_count += not is_visible
        if is_running and is_intrusion:
            self.violations.append(step)
        is_near = step.true_gap < protective_distance + settings.slowing_distance
        if is_near and not math.isnan(step.result.distance):
            self.gap_errors.append(max(step.true_gap, 0.0) - step.result.distance)
        if not is_running and not is_intrusion:
            self.needless_stop_reasons[str(step.result.reason)] += 1
        if is_running or step.true_gap < protective_distance + RESUME_MARGIN:
            self._needless_stop_count = 0
        else:
            self._needless_stop_count += 1
            delay = self._needless_stop_count / simulation.scenario.frame_rate
            self.max_resume_delay = max(self.max_resume_delay, delay)


def measure_run(simulation: CellSimulation) -> RunMetrics:
    """Run the whole scenario and return its metrics."""
    metrics = RunMetrics()
    for step in simulation.run_scenario():
        metrics.record_step(simulation, step)
    return metrics
