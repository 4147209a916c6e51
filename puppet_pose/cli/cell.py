"""Plan a robot cell's cameras, or report its availability and stops."""

import argparse
from pathlib import Path

from puppet_pose.cli.options import add_change_argument

_PLAN_DESCRIPTION = (
    "Draw what proposed cameras would cover. The exit status is 1 if they do not cover the cell."
)
_REPORT_DESCRIPTION = "Print the availability, and the stops by cause and by position."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    plan = actions.add_parser("plan", help=_PLAN_DESCRIPTION, description=_PLAN_DESCRIPTION)
    plan.add_argument(
        "--camera-pose",
        action="append",
        default=[],
        dest="camera_poses",
        metavar='"X Y Z ROLL PITCH YAW"',
        help="meters and radians, as for the parameter camera_pose; repeat it for more cameras "
        "(default: those in --params-file)",
    )
    lens = plan.add_mutually_exclusive_group()
    lens.add_argument(
        "--field-of-view",
        nargs=2,
        type=float,
        default=(69.0, 42.0),
        metavar=("HORIZONTAL", "VERTICAL"),
        help="in degrees (default: 69 42, the color camera of a RealSense D435 at 16:9)",
    )
    lens.add_argument("--calibration", type=Path, metavar="FILE", help="the camera's calibration")
    plan.add_argument(
        "--params-file", type=Path, metavar="FILE", help="the cell's ROS parameters, with its zones"
    )
    add_change_argument(plan)
    plan.add_argument(
        "--box",
        action="append",
        nargs=6,
        type=float,
        default=[],
        dest="boxes",
        metavar=("MIN_X", "MIN_Y", "MIN_Z", "MAX_X", "MAX_Y", "MAX_Z"),
        help="a piece of furniture or a wall that blocks the view; may be repeated",
    )
    plan.add_argument(
        "--reach",
        type=float,
        default=1.0,
        metavar="METERS",
        help="from the robot's base to the flange, horizontally (default: 1.0, an iiwa 14)",
    )
    plan.add_argument(
        "--plot",
        type=Path,
        default=Path("coverage.png"),
        metavar="FILE",
        help="default: %(default)s",
    )

    report = actions.add_parser("report", help=_REPORT_DESCRIPTION, description=_REPORT_DESCRIPTION)
    report.add_argument(
        "event_files", nargs="+", type=Path, metavar="FILE", help="an event_file of separation_node"
    )
    report.add_argument("--plot", type=Path, metavar="FILE", help="also draw a PNG, SVG or PDF")


def run_command(options: argparse.Namespace) -> None:
    # These modules import SciPy and Matplotlib, which the other commands do not need.
    if options.action == "plan":
        from puppet_pose.cli.cell_plan import run_plan

        run_plan(options)
    else:
        from puppet_pose.cli.cell_report import run_report

        run_report(options)
