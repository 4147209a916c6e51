import math

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from puppet_pose.workcell.simulation.iiwa import compute_link_poses, compute_tool_tip


def test_arm_moves_without_speed_scale_by_default(graph):
    states = graph.collect_messages(JointState, "joint_states")

    graph.start_node("simulated_iiwa_node")

    graph.wait_until(lambda: states and states[-1].position != states[0].position, "motion")
    assert states[0].name == [f"lbr_A{number}" for number in range(1, 8)]


def test_obeying_arm_stands_without_speed_scale_and_then_reaches_goal(graph):
    states = graph.collect_messages(JointState, "joint_states")
    scale_publisher = graph.node.create_publisher(Float64, "speed_scale", 1)
    goal_publisher = graph.node.create_publisher(PoseStamped, "tool_goal", 1)
    goal = PoseStamped()
    goal.header.frame_id = "lbr_link_0"
    goal.pose.position.x, goal.pose.position.y, goal.pose.position.z = 0.5, 0.4, 0.6

    def publish_commands():
        goal_publisher.publish(goal)
        scale_publisher.publish(Float64(data=1.0))

    def has_reached_goal():
        tip = compute_tool_tip(compute_link_poses(np.array(states[-1].position)))
        return math.dist(tip, (0.5, 0.4, 0.6)) < 0.01

    graph.start_node("simulated_iiwa_node", obey_speed_scale=True)
    graph.wait_until(lambda: len(states) > 10, "joint states")

    assert states[-1].position == states[0].position
    graph.wait_until(has_reached_goal, "the tool at the goal", on_poll=publish_commands)
