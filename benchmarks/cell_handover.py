"""Simulated handovers: does the tool reach the hand, and does an intrusion still stop the robot?

Run `python -m benchmarks.cell_handover` from the repository.
"""

import argparse

import numpy as np

from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.workcell.simulation.cell_simulation import CellSimulation
from puppet_pose.workcell.simulation.handovers import (
    MAX_HAND_DISTANCE,
    Interruption,
    create_handover_scenario,
    measure_handover,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20, help="and a quarter for each interruption")
    parser.add_argument(
        "--simulated-poses",
        action="store_true",
        help="use noisy true poses on small images, in place of the tracker at 640x480",
    )
    arguments = parser.parse_args()
    image_size = (160, 120) if arguments.simulated_poses else (640, 480)
    rows: list[list[Cell]] = []
    for interruption in Interruption:
        count = arguments.count if interruption == Interruption.NONE else -(-arguments.count // 4)
        scenarios = (create_handover_scenario(s, image_size, interruption) for s in range(count))
        runs = [
            measure_handover(CellSimulation(scenario, use_tracker=not arguments.simulated_poses))
            for scenario in scenarios
        ]
        distances = np.array([run.min_hand_distance for run in runs])
        rows.append(
            [
                interruption,
                count,
                sum(run.collaborative_running_count > 0 for run in runs),
                int((distances <= MAX_HAND_DISTANCE).sum()),
                100 * float(np.median(distances)),
                sum(run.intrusion_count for run in runs),
                sum(run.violation_count for run in runs),
            ]
        )
    header = (
        *("Interruption", "Runs", "The robot moved in", "Within 10 cm", "Median distance, cm"),
        *("Intrusion frames", "Failed frames"),
    )
    print(Table("Handovers", header, rows).format_markdown())


if __name__ == "__main__":
    main()
