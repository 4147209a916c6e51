from dataclasses import replace

import numpy as np
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from puppet_pose import Body3D
from puppet_pose_ros import msg
from puppet_pose_ros.tracking.body_frames import BodyFramePublisher, FrameNumberPool


def test_numbers_equal_the_ids_until_the_pool_is_used_up():
    pool = FrameNumberPool(4)

    assert [pool.assign_numbers(ids) for ids in ([2], [4, 1], [3], [5, 2], [2])] == [
        [2],
        [4, 1],
        [3],
        [4, 2],
        [2],
    ]


def test_resident_keeps_a_unique_number_over_500_visits():
    pool = FrameNumberPool(32)

    numbers = [pool.assign_numbers([visitor_id, 1]) for visitor_id in range(2, 502)]

    assert {resident for _, resident in numbers} == {1}
    assert {visitor for visitor, _ in numbers} == set(range(2, 33))


def test_topic_maps_a_late_id_to_its_reused_frames(graph, standing_pose):
    positions = np.c_[np.r_[standing_pose.keypoints, [(90, 250), (210, 250)]] / 300, np.ones(11)]
    body = Body3D(
        positions=positions,
        velocities=np.zeros((11, 3)),
        uncertainty=np.zeros(11),
        from_depth=np.ones(11, bool),
    )
    frames = BodyFramePublisher(graph.node)
    transforms = graph.collect_messages(TFMessage, "/tf")
    mappings = graph.collect_messages(msg.BodyFrames, "body_frames")

    def publish_frames():
        header = Header(stamp=graph.node.get_clock().now().to_msg(), frame_id="camera")
        frames.publish_frames(header, [replace(standing_pose, id=400, body3d=body)])

    graph.wait_until(lambda: transforms and mappings, "the frames", on_poll=publish_frames)

    suffix = f"{graph.namespace[1:]}_1"
    parents = {each.child_frame_id: each.header.frame_id for each in transforms[0].transforms}
    assert (list(mappings[0].person_ids), mappings[0].suffixes) == ([400], [suffix])
    assert parents[f"body_{suffix}"] == "camera"
    assert parents[f"l_hand_{suffix}"] == parents[f"r_wrist_{suffix}"] == f"body_{suffix}"
