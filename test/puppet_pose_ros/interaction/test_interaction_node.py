import math
from pathlib import Path

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from puppet_pose_ros.msg import AttentionArray, Gesture, GestureArray, OfferedHand
from std_srvs.srv import SetBool
from tf2_ros import StaticTransformBroadcaster

from puppet_pose_ros.subscribers.transform_lookup import transform_to_message

NODE = "interaction_node"
EXAMPLE = Path(__file__).parents[3] / "examples" / "handover.py"
FRAME_POSITIONS = {"lbr_link_0": (2, 0, 0.8), "lbr_link_ee": (1.5, 0, 1.2), "screen": (0.05, 3, 2)}


@pytest.fixture
def cell(graph, scene):
    """The node in a cell whose robot is in front of the person."""
    transforms = {"camera": scene.cell_from_camera}
    for name, position in FRAME_POSITIONS.items():
        transforms[name] = np.eye(4)
        transforms[name][:3, 3] = position
    StaticTransformBroadcaster(graph.node).sendTransform(
        [transform_to_message(Time(), "cell", *item) for item in transforms.items()]
    )
    return graph.start_node(
        NODE, robot="lbr", cell_frame="cell", attention_frames=["screen", "absent"], offer_timeout=2
    )


def test_poses_are_read_only_while_an_output_has_a_subscriber(graph, tracker, scene):
    graph.start_node(NODE)
    graph.wait_until(lambda: graph.get_status(NODE).get("state") == "idle", "the idle state")
    graph.spin_for(0.7)
    assert tracker.publisher.get_subscription_count() == 0

    messages = []
    subscription = graph.node.create_subscription(GestureArray, "gestures", messages.append, 10)
    tracker.poses = [scene.create_pose("raised", "sideways", id=7)]
    tracker.play_until(lambda: messages and len(messages[-1].gestures) == 2, "two gestures")
    raised, pointing = messages[-1].gestures
    assert (raised.person_id, raised.name) == (7, Gesture.LEFT_HAND_RAISED)
    assert math.isnan(raised.ray_origin.x)
    assert (pointing.name, pointing.ray_direction.x) == (Gesture.POINTING, pytest.approx(-1))

    tracker.poses = [scene.create_pose(keypoints=np.full((9, 2), np.nan))]
    graph.wait_for_status("not finite", NODE, on_poll=tracker.publish_poses)

    graph.node.destroy_subscription(subscription)
    graph.wait_until(lambda: not tracker.publisher.get_subscription_count(), "no subscription")


def test_attention_is_published_for_the_tool_and_the_named_frames(graph, tracker, scene, cell):
    messages = graph.collect_messages(AttentionArray, "attention")
    tracker.poses = [scene.create_pose(head_yaw=90)]

    tracker.play_until(lambda: messages and messages[-1].entries[1].is_looking, "attention")

    entries = messages[-1].entries
    assert messages[-1].header.frame_id == "cell"
    assert [entry.target for entry in entries] == ["lbr_link_ee", "screen", "absent"]
    expected = pytest.approx([math.pi / 2, 0, math.nan], abs=1e-3, nan_ok=True)
    assert [entry.angle for entry in entries] == expected
    graph.wait_for_status("'absent'", NODE, on_poll=tracker.publish_poses)


def test_offer_is_withdrawn_when_poses_stop_or_are_old(graph, tracker, scene, cell):
    hands = graph.collect_messages(OfferedHand, "offered_hand")
    tracker.poses = [scene.create_pose(right="forward")]

    tracker.play_until(lambda: hands and hands[-1].is_offered, "an offer")
    position = hands[-1].pose.position
    assert (hands[-1].header.frame_id, hands[-1].side) == ("cell", OfferedHand.RIGHT)
    assert (position.x, position.y, position.z) == pytest.approx((0.605, -0.17, 1.43), abs=1e-3)

    graph.wait_until(lambda: not hands[-1].is_offered, "the withdrawal")
    assert math.isnan(hands[-1].pose.position.x)

    hands.clear()
    tracker.age = 2.5
    tracker.play_until(lambda: len(hands) > 80, "messages for old poses")
    graph.wait_for_status("exceeds offer_timeout", NODE)
    assert not any(hand.is_offered for hand in hands)


def test_example_requests_the_mode_and_publishes_a_goal_at_the_hand(graph, tracker, scene, cell):
    requests = []

    def record_request(request, response):
        requests.append(request.data)
        response.success = True
        return response

    graph.node.create_service(SetBool, "collaborate", record_request)
    goals = graph.collect_messages(PoseStamped, "tool_goal")
    graph.start_node(EXAMPLE)
    tracker.poses = [scene.create_pose(right="forward")]

    tracker.play_until(lambda: goals and requests, "a goal and a request")

    assert all(requests)
    assert goals[0].pose.position.z == pytest.approx(1.45, abs=1e-3)
