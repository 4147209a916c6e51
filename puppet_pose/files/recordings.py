"""One function that opens any source of frames. Each reader is imported when it is needed."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from puppet_pose.errors import InputError
from puppet_pose.files.bags.topics import NO_TOPIC, TopicRequest
from puppet_pose.files.camera_reader import open_camera
from puppet_pose.files.file_names import find_bag_files, is_image_file
from puppet_pose.files.recorded_frame import Recording
from puppet_pose.input_settings import DEFAULT_INPUT_SETTINGS, InputSettings

FPS_LIMITS = (0.01, 10_000)


def open_recording(
    source: str,
    *,
    fps: float | None = None,
    topic: str | None = None,
    depth_topic: str | None = None,
    info_topic: str | None = None,
    settings: InputSettings = DEFAULT_INPUT_SETTINGS,
) -> AbstractContextManager[Recording]:
    """Open a video, an image, a directory of images, a ROS bag, or a camera's index or device.

    `fps` spaces the frames of images and videos evenly, instead of using their own times. The
    topics are for bags, and are needed only where the choice is ambiguous.
    """
    path = Path(source).expanduser()
    if fps is not None and not FPS_LIMITS[0] <= fps <= FPS_LIMITS[1]:
        raise InputError(f"fps must be from {FPS_LIMITS[0]} to {FPS_LIMITS[1]}, not {fps:g}")
    is_camera = path.is_char_device() or (source.isdecimal() and not path.exists())
    if not is_camera and not (source and path.exists()):
        raise InputError(f"{source!r} does not exist")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty")
    is_bag = bool(find_bag_files(path))
    if fps is not None and (is_bag or is_camera):
        raise InputError("fps is for images and videos; bags and cameras have their own times")
    if is_bag:
        from puppet_pose.files.bag_reader import open_bag

        return open_bag(path, TopicRequest(topic, depth_topic, info_topic), settings)
    if {topic, depth_topic, info_topic} - {None, "", NO_TOPIC}:
        raise InputError(f"a topic was given, but {source} is not a ROS bag")
    if is_camera:
        return open_camera(source)
    if path.is_dir() or is_image_file(path):
        from puppet_pose.files.image_reader import open_images

        return nullcontext(open_images(path, fps=fps, settings=settings))
    from puppet_pose.files.video_reader import open_video

    return open_video(path, fps=fps)
