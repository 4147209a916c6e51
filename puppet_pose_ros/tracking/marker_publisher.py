"""The topic `markers`, and the frame in which RViz shows it."""

from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from puppet_pose_ros.conversions.markers import make_person_markers
from puppet_pose_ros.tracking.tracker_session import TrackerState


class MarkerPublisher:
    """Also publishes `puppet_view`, an upright frame at the camera, as RViz's fixed frame.

    One RViz configuration then serves every camera, including one that publishes no TF.
    """

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(MarkerArray, "markers", 5)
        # Jazzy's StaticTransformBroadcaster cannot change a frame's parent.
        static_qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._static_publisher = node.create_publisher(TFMessage, "/tf_static", static_qos)
        self._view_frame = f"{node.get_namespace()}/puppet_view".lstrip("/")
        self._camera_frame = ""
        self._visible_keys: set[tuple[str, int]] = set()

    def publish_markers(
        self, header: Header, state: TrackerState, image_size: tuple[int, int], *, outline: bool
    ) -> None:
        frame = header.frame_id.lstrip("/") or f"{self._view_frame}_optical"
        if frame != self._camera_frame:
            self._camera_frame = frame
            view = TransformStamped(header=Header(frame_id=frame), child_frame_id=self._view_frame)
            view.transform.rotation = Quaternion(x=0.5, y=-0.5, z=0.5, w=0.5)
            self._static_publisher.publish(TFMessage(transforms=[view]))
        if not self._publisher.get_subscription_count():
            return
        markers = [
            marker
            for pose in state.poses
            for marker in make_person_markers(
                pose, image_size, outline=outline, is_mirrored=state.config.mirrored_camera
            )
        ]
        keys = {(marker.ns, marker.id) for marker in markers}
        markers += [
            Marker(ns=namespace, id=marker_id, action=Marker.DELETE)
            for namespace, marker_id in self._visible_keys - keys
        ]
        self._visible_keys = keys
        marker_header = Header(frame_id=frame)
        if header.stamp.sec >= 0:  # rclcpp, and so RViz, throws on a negative time.
            marker_header.stamp = header.stamp
        for marker in markers:
            marker.header = marker_header
        if markers:
            self._publisher.publish(MarkerArray(markers=markers))
