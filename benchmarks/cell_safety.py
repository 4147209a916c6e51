"""Seeded random scenarios: does the robot ever run with a person inside the protective distance?

With --nuisances: does it resume within 2 s, unaided, when nobody is? The exit status is 1 if any
scenario fails. Run `python -m benchmarks.cell_safety` from the repository.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from puppet_pose.evaluation.tables import Table
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation, SimulationStep
from puppet_pose.workcell.simulation.metrics import RunMetrics, measure_run
from puppet_pose.workcell.simulation.random_scenarios import (
    MAX_RESUME_DELAY,
    create_hazard_scenario,
    create_nuisance_scenario,
)
from puppet_pose.workcell.simulation.scenario import Scenario

_TILE_COLUMN_COUNT, _TILE_ROW_COUNT = 8, 3


def describe_step(step: SimulationStep) -> str:
    result = step.result
    return (
        f"{step.time:5.2f} s: true gap {step.true_gap:.2f} m, reported {result.distance:.2f} m, "
        f"scale {result.speed_scale:.2f}, {result.reason} {result.detail}"
    )


def replay_scenario(scenario: Scenario, image_path: Path) -> None:
    """Print the scenario and each change of its result, and write a contact sheet."""
    print(scenario.name, *scenario.cameras.values(), scenario.room, *scenario.faults, sep="\n")
    for actor in scenario.actors:
        print(f"{actor.appearance}, miss_rate {actor.miss_rate}")
    simulation, tiles, previous_reason = CellSimulation(scenario), [], None
    for index, step in enumerate(simulation.run_scenario()):
        if step.result.reason != previous_reason or index % scenario.frame_rate == 0:
            print(describe_step(step))
        previous_reason = step.result.reason
        tile = np.vstack([camera.capture.color for camera in simulation.cameras])
        color = (0, 150, 0) if step.result.speed_scale else (0, 0, 220)
        label = f"{step.time:.1f} s  {step.true_gap:.2f} m"
        tiles.append(cv2.putText(tile, label, (3, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, color))
    print(simulation.learning_error)
    indices = np.linspace(0, len(tiles) - 1, _TILE_ROW_COUNT * _TILE_COLUMN_COUNT).astype(int)
    rows = indices.reshape(_TILE_ROW_COUNT, -1)
    cv2.imwrite(str(image_path), np.vstack([np.hstack([tiles[i] for i in row]) for row in rows]))


def measure_scenario(scenario: Scenario) -> RunMetrics:
    return measure_run(CellSimulation(scenario))


def run_scenarios(
    create_scenario: Callable[[int], Scenario], seeds: Sequence[int], job_count: int
) -> Iterator[tuple[Scenario, RunMetrics]]:
    scenarios = list(map(create_scenario, seeds))
    with ProcessPoolExecutor(job_count) as executor:
        yield from zip(scenarios, executor.map(measure_scenario, scenarios), strict=True)


def summarize_hazards(name: str, runs: Sequence[RunMetrics]) -> list[str | int | float]:
    return [
        name,
        len(runs),
        sum(run.running_count > 0 for run in runs),
        sum(run.intrusion_count for run in runs),
        sum(run.hidden_intrusion_count for run in runs),
        sum(bool(run.violations) for run in runs),
        sum(len(run.violations) for run in runs),
    ]


def summarize_nuisances(name: str, runs: Sequence[RunMetrics]) -> list[str | int | float]:
    delays = np.array([run.max_resume_delay for run in runs])
    return [name, len(runs), int((delays <= MAX_RESUME_DELAY).sum()), float(np.median(delays))]


_HAZARD_HEADER = (
    *("Situation", "Scenarios", "The robot ran in", "Intrusion frames", "Of those, hidden"),
    *("Failed scenarios", "Failed frames"),
)
_NUISANCE_HEADER = ("Situation", "Scenarios", "Resumed within 2 s", "Median longest stop, s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--seeds", type=int, nargs="+", help="run these in place of 0 to COUNT - 1")
    parser.add_argument("--jobs", type=int, default=1, help="the number of processes")
    parser.add_argument("--nuisances", action="store_true")
    parser.add_argument("--trace-image", type=Path, help="trace the first seed, and draw it here")
    arguments = parser.parse_args()
    create_scenario = create_nuisance_scenario if arguments.nuisances else create_hazard_scenario
    seeds = arguments.seeds or range(arguments.count)
    if arguments.trace_image:
        replay_scenario(create_scenario(seeds[0]), arguments.trace_image)
        return

    situations: dict[str, list[RunMetrics]] = defaultdict(list)
    totals: dict[str, list[RunMetrics]] = {"All, one camera": [], "All, two cameras": []}
    has_failed = False
    for scenario, metrics in run_scenarios(create_scenario, seeds, arguments.jobs):
        situations[scenario.name].append(metrics)
        list(totals.values())[len(scenario.cameras) - 1].append(metrics)
        failure = ""
        if metrics.violations:
            worst = min(metrics.violations, key=lambda step: step.true_gap)
            failure = f"ran in {len(metrics.violations)} frames, as at {describe_step(worst)}"
        elif arguments.nuisances and metrics.max_resume_delay > MAX_RESUME_DELAY:
            failure = f"stood for {metrics.max_resume_delay:.1f} s; {metrics.needless_stop_reasons}"
        if failure:
            has_failed = True
            print(f"seed {scenario.seed} ({scenario.name}) {failure}", file=sys.stderr, flush=True)
    summarize = summarize_nuisances if arguments.nuisances else summarize_hazards
    rows = [summarize(name, runs) for name, runs in (situations | totals).items() if runs]
    header = _NUISANCE_HEADER if arguments.nuisances else _HAZARD_HEADER
    print(Table("Random scenarios", header, rows).format_markdown())
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
