"""A short simulated shift with a visit, a passer-by, a tote and a hidden worker, and its report."""

import sys
import tempfile
from pathlib import Path

from puppet_pose.cli import main as command_line
from puppet_pose_ros.demo.cell_demo import create_argument_parser, open_cell_demo


def main() -> None:
    parser = create_argument_parser("shift", __doc__)
    parser.add_argument(
        "--plot",
        default="demo_report.png",
        metavar="FILE",
        help="the report's plot (default: %(default)s)",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        event_file = str(Path(directory, "events.jsonl"))
        with open_cell_demo("shift", arguments.overlay) as demo:
            demo.start_nodes(event_file=event_file)
            demo.play_scenario(demo.scenario.duration, print_interval=1.0)
            demo.graph.required_processes.pop("separation_node").stop_node()
        print()
        sys.exit(command_line.main(["cell", "report", event_file, f"--plot={arguments.plot}"]))


if __name__ == "__main__":
    main()
