"""The monitor's CPU time at 640x480 and 30 fps, and how many frames an intrusion takes to count.

Run `python -m benchmarks.cell_speed` from the repository. All timeouts have their defaults.
"""

import argparse
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from benchmarks.scenes import describe_hardware
from puppet_pose.evaluation.tables import Table
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation
from puppet_pose.workcell.simulation.figure import Appearance
from puppet_pose.workcell.simulation.scenario import Scenario
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.shifts import CABINET, FRONT_CAMERA, SIDE_CAMERA, WORKBENCH
from puppet_pose.workcell.simulation.solids import Room

_IMAGE_SIZE, _FRAME_RATE, _WARM_UP_TIME = (640, 480), 30, 1.5
_SHIRTS = ((150, 80, 35), (45, 45, 185), (70, 150, 50), (40, 190, 220))


def create_scenario(
    cameras: Mapping[str, CameraSpec], actors: list[Actor], duration: float
) -> Scenario:
    return Scenario(
        duration=duration,
        frame_rate=_FRAME_RATE,
        room=Room((WORKBENCH, CABINET)),
        cameras={name: replace(spec, size=_IMAGE_SIZE) for name, spec in cameras.items()},
        actors=actors,
    )


def create_walkers(count: int) -> list[Actor]:
    """Return people who walk around the robot at a distance of 2.3 m, evenly spaced."""
    angles = np.arange(24) * math.tau / 12
    circle = [(2.3 * math.cos(angle), 2.3 * math.sin(angle)) for angle in angles]
    return [
        Actor(circle[3 * index], appearance=Appearance(shirt=shirt)).walk_to(
            *circle[3 * index + 1 :], speed=1.0
        )
        for index, shirt in enumerate(_SHIRTS[:count])
    ]


def measure_cpu_time(
    cameras: Mapping[str, CameraSpec], person_count: int, duration: float
) -> list[str | int | float]:
    scenario = create_scenario(cameras, create_walkers(person_count), _WARM_UP_TIME + duration)
    simulation = CellSimulation(scenario, use_tracker=True)
    totals = [
        (simulation.monitor_cpu_time, simulation.tracker_cpu_time)
        for step in simulation.run_scenario()
        if step.time >= _WARM_UP_TIME
    ]
    monitor, tracker = 1000 * np.diff(totals, axis=0).T
    return [
        len(cameras),
        person_count,
        *map(float, (monitor.mean(), np.percentile(monitor, 99), tracker.mean())),
    ]


def count_intrusion_frames() -> int:
    """Return the number of frames until the scale is 0, after a person appears beside the robot."""
    intruder = Actor((0.6, -1.1), _WARM_UP_TIME + 1, miss_rate=1.0).wait(0.5)
    simulation = CellSimulation(create_scenario({"": FRONT_CAMERA}, [intruder], intruder.end_time))
    steps = list(simulation.run_scenario())
    first_index = next(index for index, step in enumerate(steps) if step.states)
    if not steps[first_index - 1].result.speed_scale:
        raise RuntimeError(f"The robot did not run before the intrusion: {steps[first_index - 1]}")
    return 1 + [step.result.speed_scale for step in steps[first_index:]].index(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="simulated, for each row")
    duration = parser.parse_args().seconds
    one, two = {"": FRONT_CAMERA}, {"front": FRONT_CAMERA, "side": SIDE_CAMERA}
    cases = ((one, 0), (one, 1), (one, 4), (two, 4))
    rows = [measure_cpu_time(cameras, person_count, duration) for cameras, person_count in cases]
    header = ["Cameras", "People", "Monitor, mean ms", "Monitor, 99th ms", "Trackers, mean ms"]
    note = f"An intrusion sets the scale to 0 in frame {count_intrusion_frames()}."
    print(
        Table("CPU time a frame", header, rows, f"{note} {describe_hardware()}.").format_markdown()
    )


if __name__ == "__main__":
    main()
