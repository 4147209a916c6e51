import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image

from puppet_pose.image.message_decoding import decode_image, stamp_to_seconds


@pytest.fixture
def image_directory(tmp_path):
    """Six images, whose gray level is their index."""
    directory = tmp_path / "caméra 1"
    directory.mkdir()
    for index in range(6):
        cv2.imwrite(str(directory / f"{index}.png"), np.full((60, 80, 3), index, np.uint8))
    return directory


@pytest.mark.parametrize(
    ("parameters", "expected_order"),
    [
        ({"loop": True}, [0, 1, 2, 3, 4, 5]),
        ({"bounce": True}, [0, 1, 2, 3, 4, 5, 4, 3, 2, 1]),
        ({"loop": True, "max_fps": 15}, [0, 2, 4]),
    ],
)
def test_images_repeat_in_order_with_increasing_stamps(
    graph, image_directory, parameters, expected_order
):
    images = graph.collect_messages(Image, "image")
    graph.start_node("video_node", source=image_directory, **parameters)

    graph.wait_until(
        lambda: bytes(expected_order * 2) in bytes(decode_image(m)[0][0, 0, 0] for m in images),
        f"the order {expected_order} twice",
    )

    assert (np.diff([stamp_to_seconds(image.header) for image in images]) > 0).all()


def test_camera_info_matches_shrunk_images(graph, image_directory):
    images = graph.collect_messages(Image, "image")
    infos = graph.collect_messages(CameraInfo, "camera_info")
    graph.start_node(
        "video_node", source=image_directory, loop=True, max_side=40, field_of_view=90, frame_id="f"
    )

    graph.wait_until(lambda: images and infos, "an image and its camera_info")

    assert (images[0].width, images[0].height, images[0].header.frame_id) == (40, 30, "f")
    assert infos[0].k == pytest.approx([20, 0, 19.5, 0, 20, 14.5, 0, 0, 1])


@pytest.mark.parametrize(("name", "expected_status"), [("", 0), ("missing.mp4", 1)])
def test_process_exits_at_end_of_recording_or_on_error(
    graph, image_directory, name, expected_status
):
    graph.collect_messages(Image, "image")
    process = graph.start_node("video_node", source=image_directory / name)

    assert graph.wait_for_exit(process) == expected_status
    assert "Traceback" not in process.read_output()
    assert ("does not exist" in process.read_output()) == bool(expected_status)
