"""Conversions for the topics of `flow_node` and `redetector_node`.

The functions that read a message raise `InputError` if it is malformed.
"""

import itertools
from array import array
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile
from std_msgs.msg import Header

from puppet_pose.arrays import Floats, Image
from puppet_pose.detectors.protocol import Detection
from puppet_pose.detectors.request import DetectionRequest, DetectionResponse, RequestType
from puppet_pose.errors import InputError
from puppet_pose.image.frame import MIN_SIDE
from puppet_pose.image.message_decoding import decode_image
from puppet_pose.image.window import Window
from puppet_pose.motion.flow import Flow
from puppet_pose.skeleton import Joint
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.image_messages import image_to_message

DETECTION_QOS = QoSProfile(depth=32)
FLOW_QOS = QoSProfile(depth=4)
MAX_WINDOW_SIDE = 4096
_YAW_BIN_COUNT = 8


def window_to_message(window: Window | None) -> msg.Window:
    if window is None:
        return msg.Window()
    return msg.Window(
        x=float(window.x),
        y=float(window.y),
        step=float(window.pixel_size),
        angle=float(window.angle),
        width=int(window.width),
        height=int(window.height),
    )


def window_from_message(message: msg.Window) -> Window:
    geometry = message.x, message.y, message.step
    window = Window(*geometry, message.width, message.height, message.angle)
    has_valid_size = all(
        MIN_SIDE <= side <= MAX_WINDOW_SIDE for side in (window.width, window.height)
    )
    if not (has_valid_size and np.isfinite([*geometry, window.angle]).all() and message.step > 0):
        raise InputError(
            f"a flow window must have finite values, a positive step and sides from {MIN_SIDE} "
            f"to {MAX_WINDOW_SIDE} pixels, not {window}"
        )
    return window


def make_flow_request(
    header: Header, since: Time, window: Window, earlier: Image, later: Image
) -> msg.FlowRequest:
    """`earlier` and `later` are the grayscale crops of `window`."""
    return msg.FlowRequest(
        header=header,
        since=since,
        window=window_to_message(window),
        earlier=array("B", earlier.tobytes()),
        later=array("B", later.tobytes()),
    )


def crops_from_message(request: msg.FlowRequest) -> tuple[Image, Image]:
    """Return the earlier and the later grayscale crop."""
    window = window_from_message(request.window)
    earlier, later = (np.frombuffer(data, np.uint8) for data in (request.earlier, request.later))
    if not earlier.size == later.size == window.width * window.height:
        raise InputError(
            f"the crops have {earlier.size} and {later.size} pixels, "
            f"but the window is {window.width}x{window.height}"
        )
    return earlier.reshape(window.height, -1), later.reshape(window.height, -1)


def make_flow_message(request: msg.FlowRequest, vectors: Floats) -> msg.Flow:
    return msg.Flow(
        header=request.header,
        since=request.since,
        window=request.window,
        vectors=_to_float_array(vectors),
    )


def flow_from_message(message: msg.Flow, *, since: float, until: float) -> Flow:
    """`since` and `until` are the tracker's times of the two images that the message names."""
    window = window_from_message(message.window)
    vectors = np.frombuffer(message.vectors, np.float32)
    if vectors.size != 2 * window.width * window.height:
        raise InputError(
            f"vectors has {vectors.size} values, but a window of {window.width}x{window.height} "
            f"needs {2 * window.width * window.height}"
        )
    if not np.isfinite(vectors).all():
        raise InputError("vectors has values that are not finite")
    return Flow(window, vectors.reshape(window.height, window.width, 2), since, until)


def request_to_message(request: DetectionRequest, detector: str) -> msg.DetectionRequest:
    return msg.DetectionRequest(
        number=request.number,
        task=int(request.task),
        detector=detector,
        image=image_to_message(request.image, "rgb8"),
    )


def request_from_message(message: msg.DetectionRequest) -> DetectionRequest:
    if message.task not in RequestType or message.image.encoding != "rgb8":
        raise InputError(
            f"task must be one of {[int(task) for task in RequestType]} and the encoding rgb8, "
            f"not {message.task} and {message.image.encoding!r}"
        )
    image, _ = decode_image(message.image)
    return DetectionRequest(message.number, RequestType(message.task), image)


def response_to_message(response: DetectionResponse) -> msg.DetectionResponse:
    message = msg.DetectionResponse(answer=msg.DetectionAnswer(number=response.number))
    for detection in response.detections:
        keypoints = np.column_stack([detection.keypoints, detection.confidence])
        message.answer.detections.append(
            msg.Detection(
                score=float(detection.score),
                sides=float(detection.sides),
                keypoints=keypoints.astype(np.float32).ravel(),
                face=detection.face.astype(np.float32).ravel(),
                peaks=_to_float_array(detection.peaks),
            )
        )
        message.attributes.append(
            msg.DetectionAttributes(
                visibility=_to_float_array(detection.visibility),
                yaw_probabilities=_to_float_array(detection.yaw_probabilities),
            )
        )
    return message


def response_from_message(message: msg.DetectionResponse) -> DetectionResponse:
    attributes = itertools.chain(message.attributes, itertools.repeat(msg.DetectionAttributes()))
    detections = map(_detection_from_message, message.answer.detections, attributes)
    return DetectionResponse(message.answer.number, tuple(detections))


def _detection_from_message(
    message: msg.Detection, attributes: msg.DetectionAttributes
) -> Detection:
    keypoints, face, peaks = (
        np.array(points, float) for points in (message.keypoints, message.face, message.peaks)
    )
    values = np.concatenate([keypoints, face, peaks, [message.score, message.sides]])
    if not np.isfinite(values).all():
        raise InputError("a detection has values that are not finite")
    if peaks.size % keypoints.size:
        raise InputError(f"peaks has {peaks.size} values, not a multiple of {keypoints.size}")
    return Detection(
        keypoints=keypoints.reshape(-1, 3)[:, :2],
        confidence=keypoints[2::3],
        score=message.score,
        sides=message.sides,
        face=face.reshape(-1, 3),
        peaks=peaks.reshape(len(Joint), peaks.size // keypoints.size, 3),
        visibility=_read_probabilities(attributes.visibility, len(Joint)),
        yaw_probabilities=_read_probabilities(attributes.yaw_probabilities, _YAW_BIN_COUNT),
    )


def _read_probabilities(values: Sequence[float], expected_count: int) -> Floats | None:
    if not values:
        return None
    probabilities = np.array(values, float)
    if len(values) != expected_count or not np.isfinite(probabilities).all():
        raise InputError(f"expected {expected_count} finite probabilities, not {list(values)}")
    return probabilities


def _to_float_array(values: Floats | None) -> array[float]:
    # rclpy accepts an array unchecked, but checks a list element by element.
    return array("f", b"" if values is None else values.astype(np.float32, copy=False).tobytes())
