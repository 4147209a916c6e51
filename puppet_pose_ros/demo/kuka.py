"""A simulated person walks up to a simulated KUKA iiwa, which slows down and stops."""

from puppet_pose_ros.demo.cell_demo import create_argument_parser, open_cell_demo
from puppet_pose_ros.msg import Separation


def main() -> None:
    parser = create_argument_parser("kuka", __doc__)
    parser.add_argument(
        "--seconds",
        type=int,
        default=12,
        choices=range(1, 3601),
        metavar="N",
        help="how long to play (default: %(default)s)",
    )
    arguments = parser.parse_args()
    with open_cell_demo("visit", arguments.overlay) as demo:
        demo.start_nodes()
        demo.play_scenario(arguments.seconds)
        print("The camera now stops.")
        demo.graph.required_processes.pop("simulated_cell_node").stop_node()
        demo.graph.wait_until(
            lambda: demo.separation.reason == Separation.CAMERA_SILENT, "the camera's timeout"
        )
        demo.print_status()


if __name__ == "__main__":
    main()
