import runpy
from pathlib import Path

import pytest
from puppet_pose_ros.msg import UpperBodyPoseArray
from rclpy.duration import Duration
from std_msgs.msg import Header

from puppet_pose_ros.conversions.pose_messages import pose_to_message

LIBRARY_FIXTURES = Path(__file__).parents[2] / "puppet_pose" / "interaction" / "conftest.py"


class FakeTracker:
    """Publishes `poses` in the frame `camera`, stamped `age` seconds ago."""

    def __init__(self, graph):
        self._graph = graph
        self.publisher = graph.node.create_publisher(UpperBodyPoseArray, "poses", 10)
        self.poses, self.age = [], 0.0
        self.on_header = lambda header: None

    def publish_poses(self):
        stamp = self._graph.node.get_clock().now() - Duration(seconds=self.age)
        header = Header(stamp=stamp.to_msg(), frame_id="camera")
        self.on_header(header)
        people = [pose_to_message(header, pose) for pose in self.poses]
        self.publisher.publish(UpperBodyPoseArray(header=header, people=people))

    def play_until(self, condition, description):
        return self._graph.wait_until(
            condition, description, on_poll=self.publish_poses, period=0.03
        )


@pytest.fixture
def scene():
    return runpy.run_path(str(LIBRARY_FIXTURES))["SyntheticScene"]()


@pytest.fixture
def tracker(graph):
    return FakeTracker(graph)
