"""Two simulated cameras follow a worker behind a screen, and the robot resumes when they leave."""

from puppet_pose_ros.demo.cell_demo import create_argument_parser, open_cell_demo


def main() -> None:
    arguments = create_argument_parser("two-cameras", __doc__).parse_args()
    with open_cell_demo("two_cameras", arguments.overlay) as demo:
        demo.start_nodes()
        demo.play_scenario(demo.scenario.duration)


if __name__ == "__main__":
    main()
