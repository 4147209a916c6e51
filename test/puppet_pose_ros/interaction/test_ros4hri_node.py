import numpy as np
import pytest
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from puppet_pose import Joint
from puppet_pose_ros.conversions.image_messages import image_to_message
from puppet_pose_ros.interaction.hri_body import HRI_QOS

hri_msgs = pytest.importorskip("hri_msgs.msg")

BODY = "/humans/bodies/p1"


def test_body_topics_exist_while_the_person_is_tracked(graph, tracker, scene):
    graph.start_node("ros4hri_node")
    images = graph.node.create_publisher(Image, "image", 5)
    image = np.full((480, 640, 3), (10, 20, 30), np.uint8)
    tracker.on_header = lambda header: images.publish(image_to_message(image, "bgr8", header))
    tracker.poses = [pose := scene.create_pose("raised")]
    tracked = graph.collect_messages(hri_msgs.IdsList, "/humans/bodies/tracked")
    rois = graph.collect_messages(hri_msgs.NormalizedRegionOfInterest2D, f"{BODY}/roi", HRI_QOS)
    skeletons = graph.collect_messages(hri_msgs.Skeleton2D, f"{BODY}/skeleton2d")
    gestures = graph.collect_messages(hri_msgs.Gesture, f"{BODY}/gesture")
    transforms = graph.collect_messages(TFMessage, "/tf")

    tracker.play_until(
        lambda: rois and skeletons and transforms and gestures and gestures[-1].gesture,
        "the body's topics",
    )

    assert tracked[-1].ids == ["p1"]
    assert "body_p1" in {each.child_frame_id for tf in transforms for each in tf.transforms}
    assert gestures[-1].gesture == hri_msgs.Gesture.LEFT_HAND_RAISED
    wrist = skeletons[-1].skeleton[hri_msgs.Skeleton2D.LEFT_WRIST]
    expected = pytest.approx((*pose.keypoints[Joint.LEFT_WRIST], 0.9), abs=1e-3)
    assert (wrist.x * 640 - 0.5, wrist.y * 480 - 0.5, wrist.c) == expected
    assert skeletons[-1].skeleton[hri_msgs.Skeleton2D.LEFT_EYE].c == 0
    roi = rois[-1]
    assert 0 < roi.xmin < wrist.x < roi.xmax < 1
    assert 0 < roi.ymin < wrist.y < roi.ymax < 1
    tracker.play_until(lambda: not images.get_subscription_count(), "no image subscription")

    crops = graph.collect_messages(Image, f"{BODY}/cropped", HRI_QOS)
    crop = tracker.play_until(lambda: crops, "a crop")[0]
    assert (crop.encoding, list(crop.data[:3])) == ("bgr8", [10, 20, 30])
    assert crop.width == pytest.approx(640 * (roi.xmax - roi.xmin), abs=1)

    tracker.poses = [scene.create_pose(id=2)]
    tracker.play_until(lambda: not graph.node.count_publishers(f"{BODY}/roi"), "no publisher")
    tracker.play_until(lambda: tracked[-1].ids == ["p2"], "the second body")
    graph.wait_until(lambda: not tracked[-1].ids, "no body after the poses stop")
