"""A simulated arm goes to an offered hand, and waits while the person looks away."""

import math
import sys
from pathlib import Path

import numpy as np
from ament_index_python.packages import get_package_share_directory
from sensor_msgs.msg import JointState

from puppet_pose.workcell.simulation.demo_scenarios import HANDOVER_HAND
from puppet_pose.workcell.simulation.handovers import COLLABORATIVE_SPEED_SCALE
from puppet_pose.workcell.simulation.iiwa import compute_link_poses, compute_tool_tip
from puppet_pose_ros.demo.cell_demo import CellDemo, create_argument_parser, open_cell_demo
from puppet_pose_ros.demo.processes import PACKAGE
from puppet_pose_ros.msg import OfferedHand


class HandoverObserver:
    """Describes the offer, and the tool's distance from the true hand, in the demo's note."""

    def __init__(self, demo: CellDemo) -> None:
        self._demo = demo
        self._distance = self.min_distance = math.inf
        self._has_seen_offer = False
        demo.graph.node.create_subscription(JointState, "joint_states", self._measure_distance, 1)
        demo.graph.node.create_subscription(OfferedHand, "offered_hand", self._describe_offer, 1)

    def _measure_distance(self, joint_state: JointState) -> None:
        tip = compute_tool_tip(compute_link_poses(np.array(joint_state.position)))
        self._distance = math.dist(tip, HANDOVER_HAND)

    def _describe_offer(self, hand: OfferedHand) -> None:
        self._has_seen_offer |= hand.is_offered
        if self._has_seen_offer:
            self.min_distance = min(self.min_distance, self._distance)
            offer = f"{hand.side} hand offered" if hand.is_offered else "no offer"
            self._demo.note = f"{offer}; tool {self._distance:.2f} m from the handover point"


def main() -> None:
    arguments = create_argument_parser("handover", __doc__).parse_args()
    example = Path(get_package_share_directory(PACKAGE), "examples", "handover.py")
    with open_cell_demo("handover", arguments.overlay) as demo:
        observer, graph = HandoverObserver(demo), demo.graph
        graph.start_node("interaction_node", parameter_file=demo.parameter_file)
        graph.start_node(example)
        demo.start_nodes(collaborative_speed_scale=COLLABORATIVE_SPEED_SCALE)
        demo.play_scenario(demo.scenario.duration)
    if math.isinf(observer.min_distance):
        sys.exit("error: The hand was never recognized as offered.")
    print(f"The tool came within {observer.min_distance:.2f} m of the hand.")


if __name__ == "__main__":
    main()
