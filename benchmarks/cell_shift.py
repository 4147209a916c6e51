"""Simulated shifts: availability, the gap's accuracy, two cameras, and memory.

Run `python -m benchmarks.cell_shift` from the repository. Nothing ever calls `acknowledge`.
"""

import argparse
import gc
import math
import resource
import sys
from collections import Counter, defaultdict

import numpy as np

from puppet_pose.evaluation.tables import Table
from puppet_pose.skeleton import Joint
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation, SimulationStep
from puppet_pose.workcell.simulation.metrics import RunMetrics, measure_run
from puppet_pose.workcell.simulation.shifts import FRONT_CAMERA, SIDE_CAMERA, ShiftBuilder

_VISIT_INTERVAL = 55.0
_MATCH_DISTANCE = 0.4
"""Meters between a reported person's neck and the true one."""


def measure_hour(seed: int, fraction: float) -> Table:
    """One camera, a workbench with a material zone, and a cabinet."""
    visit_count = math.ceil(fraction * 3600 / _VISIT_INTERVAL)
    scenario = ShiftBuilder(seed).create_scenario(
        visit_count, _VISIT_INTERVAL, {"": FRONT_CAMERA}, 10
    )
    metrics = measure_run(CellSimulation(scenario))
    errors = 100 * np.array(metrics.gap_errors)
    rows: list[list[str | int | float]] = [
        ["Simulated minutes", scenario.duration / 60],
        ["Visits", visit_count],
        ["People, with passers-by", len(scenario.actors)],
        ["Frames that ran inside the protective distance", len(metrics.violations)],
        ["Running time, % of the ideal monitor's", 100 * metrics.availability],
        ["Longest stop with nobody within 1.39 m, s", metrics.max_resume_delay],
        ["Frames with a gap", len(errors)],
        ["Frames with a reported gap above the truth", int((errors < 0).sum())],
        ["True minus reported gap, minimum, cm", float(errors.min())],
        ["True minus reported gap, median, cm", float(np.median(errors))],
        ["True minus reported gap, 95th percentile, cm", float(np.percentile(errors, 95))],
    ]
    note = f"Stopped frames with nobody inside: {dict(metrics.needless_stop_reasons)}."
    return Table("A simulated hour", ["Quantity", "Value"], rows, note)


def record_ids(
    simulation: CellSimulation, step: SimulationStep, ids: dict[Actor, Counter[tuple[int, ...]]]
) -> None:
    """Count, for each true person whom the monitor lists, the ids that it gives them."""
    matches: dict[Actor, list[int]] = defaultdict(list)
    for person in simulation.monitor.people:
        distances = {
            state.actor: math.dist(state.joints[Joint.NECK], person.positions[Joint.NECK])
            for state in step.states
        }
        if distances and min(distances.values()) < _MATCH_DISTANCE:
            matches[min(distances, key=distances.__getitem__)].append(person.id)
    for actor, person_ids in matches.items():
        ids[actor][tuple(person_ids)] += 1


def measure_two_cameras(seed: int, fraction: float) -> Table:
    """The same shift, with a screen, watched by each camera alone and by both."""
    rows: list[list[str | int | float]] = []
    front, side = {"front": FRONT_CAMERA}, {"side": SIDE_CAMERA}
    for cameras in (front, side, front | side):
        builder = ShiftBuilder(seed, has_screen=True)
        scenario = builder.create_scenario(math.ceil(fraction * 20), 30.0, cameras, frame_rate=10)
        simulation, metrics = CellSimulation(scenario), RunMetrics()
        ids: dict[Actor, Counter[tuple[int, ...]]] = defaultdict(Counter)
        for step in simulation.run_scenario():
            metrics.record_step(simulation, step)
            record_ids(simulation, step, ids)
        main_id_count = sum(
            max((count for key, count in counter.items() if len(key) == 1), default=0)
            for counter in ids.values()
        )
        rows.append(
            [
                " and ".join(cameras),
                len(metrics.violations),
                100 * metrics.availability,
                100 * main_id_count / sum(counter.total() for counter in ids.values()),
            ]
        )
    header = ["Cameras", "Failed frames", "Running time, % of ideal", "Frames with one id, %"]
    return Table("Two cameras", header, rows)


def measure_memory(seed: int, fraction: float) -> Table:
    """Overlapping visits. The scenario is built first, so any growth is the monitor's."""
    visit_count, interval, frame_rate = math.ceil(fraction * 500), 4.0, 8
    scenario = ShiftBuilder(seed).create_scenario(
        visit_count, interval, {"": FRONT_CAMERA}, frame_rate
    )
    simulation, frames_per_visit = CellSimulation(scenario), round(interval * frame_rate)
    rows: list[list[str | int | float]] = []
    for frame_count, _ in enumerate(simulation.run_scenario(), start=1):
        simulation.monitor.pop_events()
        if frame_count % (frames_per_visit * math.ceil(visit_count / 5)) == 0:
            gc.collect()
            peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            rows.append([frame_count // frames_per_visit, peak_megabytes, sys.getallocatedblocks()])
    return Table("Memory", ["Visits", "Peak resident MB", "Allocated Python blocks"], rows)


MEASUREMENTS = {"memory": measure_memory, "hour": measure_hour, "two-cameras": measure_two_cameras}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fraction", type=float, default=1.0, help="of each shift's full length")
    arguments = parser.parse_args()
    for name in arguments.only:
        table = MEASUREMENTS[name](arguments.seed, arguments.fraction)
        print(table.format_markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
