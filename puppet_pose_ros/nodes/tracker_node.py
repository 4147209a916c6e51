"""Tracks people in a camera's images and publishes their poses."""

from contextlib import ExitStack, closing
from functools import partial

from puppet_pose import Camera, Config
from puppet_pose.errors import InputError
from puppet_pose.image.message_decoding import decode_image
from puppet_pose.input_settings import InputSettings
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.lifecycle_node import ManagedNode
from puppet_pose_ros.node_support.node_settings import CameraSettings
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding
from puppet_pose_ros.subscribers.camera_info import CameraInfoSubscriber
from puppet_pose_ros.subscribers.depth_cache import DepthCache
from puppet_pose_ros.subscribers.image_input import ImageInput, ReceivedImage
from puppet_pose_ros.tracking.body_frames import BodyFramePublisher
from puppet_pose_ros.tracking.debug_image import DebugImage
from puppet_pose_ros.tracking.detector_client import DetectorClient
from puppet_pose_ros.tracking.flow_client import FlowClient
from puppet_pose_ros.tracking.frame_buffer import BufferedFrame
from puppet_pose_ros.tracking.marker_publisher import MarkerPublisher
from puppet_pose_ros.tracking.pose_publishers import PosePublishers
from puppet_pose_ros.tracking.robot_mask import RobotMask
from puppet_pose_ros.tracking.services import TrackerServices
from puppet_pose_ros.tracking.tracker_session import HelperClients, TrackerSession
from puppet_pose_ros.tracking.tracker_settings import TrackerNodeSettings

_REPORTED_COUNTS = ("own_flow", "given_flow", "own_detection", "given_detection")


class TrackerNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("tracker_node")
        self._config = ParameterBinding(self, Config, self._apply_config)
        self._settings = ParameterBinding(self, TrackerNodeSettings)
        self._input_settings = ParameterBinding(self, InputSettings)
        self._compressed = ParameterBinding(self, CameraSettings).current.compressed
        self._robot_mask = RobotMask(self)
        self._pose_publishers = PosePublishers(self)
        self._marker_publisher = MarkerPublisher(self)
        self._body_frames = BodyFramePublisher(self)
        self._calibration_error: str | None = "no image has arrived yet"
        TrackerServices(self, self._get_active_session)
        self.start_node()

    def configure_node(self, cleanup: ExitStack) -> None:
        self._session = TrackerSession(self._config.current, lambda: self._settings.current)
        cleanup.callback(delattr, self, "_session")

    def activate_node(self, cleanup: ExitStack) -> None:
        session, compressed = self._session, self._compressed
        self._camera_info = cleanup.enter_context(closing(CameraInfoSubscriber(self)))
        self._depth_cache = cleanup.enter_context(closing(DepthCache(self, compressed=compressed)))
        debug_image = DebugImage(self, session, lambda: self._settings.current)
        self._debug_image = cleanup.enter_context(closing(debug_image))
        cleanup.callback(delattr, self, "_debug_image")  # It refers to the session.
        if self._settings.current.helpers:
            session.helpers = HelperClients(
                cleanup.enter_context(closing(FlowClient(self))),
                cleanup.enter_context(closing(DetectorClient(self, self._config.current.detector))),
            )
        image_input = ImageInput(self, self._process_image, compressed=compressed)
        self._image_input = cleanup.enter_context(closing(image_input))

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        self._image_input.update_diagnostics(report)
        state, helpers = self._session.state, self._session.helpers
        if pose := state.primary_pose:
            report.values["state"] = pose.state.name.lower()
        else:
            report.values["state"] = "nobody" if state.selected_id is None else "lost"
        report.values["people"] = len(state.poses)
        report.values["calibration"] = self._calibration_error or "in use"
        depth_error = self._depth_cache.get_error_message()
        if self._depth_cache.has_publisher and self._calibration_error:
            depth_error = f"depth needs a calibration, but {self._calibration_error}"
        report.values["depth"] = depth_error or "in use"
        report.values |= {name: state.counts[name] for name in _REPORTED_COUNTS}

        if depth_error and self._depth_cache.has_publisher:
            report.warnings.append(depth_error)
        for warning in (self._robot_mask.error_message, self._debug_image.statistics.error_message):
            if warning:
                report.warnings.append(warning)
        if helpers and not helpers.flow.is_in_use:
            report.warnings.append("no flow from flow_node in time: computing it here")
        if helpers and not helpers.detector.is_in_use:
            report.warnings.append("no answer from redetector_node in time: detecting here")

    def _process_image(self, received: ReceivedImage) -> None:
        header = received.header
        image, channels = decode_image(received.message)
        size = (image.shape[1], image.shape[0])
        camera, depth = self._get_camera(size), None
        if camera:
            depth = self._depth_cache.find_depth(received, size, self._input_settings.current)
        mask = self._robot_mask.compute_mask(header, camera, size, depth)
        frame = BufferedFrame(received, image, channels, mask)

        publish_state = partial(self._pose_publishers.publish_state, header)
        state = self._session.process_frame(frame, publish_state, camera=camera, depth=depth)

        if camera and depth is not None:
            self._depth_cache.check_body_size(state.poses, camera)
        if received.stamp >= 0:  # tf2 listeners throw on a negative time.
            self._body_frames.publish_frames(header, state.poses)
        outline = self._settings.current.outline
        self._marker_publisher.publish_markers(header, state, size, outline=outline)
        self._debug_image.publish_image(frame, state)

    def _get_camera(self, image_size: tuple[int, int]) -> Camera | None:
        try:
            camera = self._camera_info.get_camera(image_size, self._input_settings.current)
        except InputError as error:
            self._calibration_error = str(error)
            return None
        self._calibration_error = None
        return camera

    def _get_active_session(self) -> TrackerSession:
        if not self.is_active:
            raise InputError(f"{self.get_name()} is not active")
        return self._session

    def _apply_config(self, config: Config) -> None:
        if hasattr(self, "_session"):
            self._session.apply_config(config)
