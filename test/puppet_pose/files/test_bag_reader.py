import gzip
import shutil
import sqlite3
import struct
from contextlib import closing

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from benchmarks.bag_writer import BagWriter, encode_packets
from puppet_pose.errors import InputError
from puppet_pose.files.recorded_frame import Loss

START = 1_700_000_000
K = np.array([[50.0, 0, 16], [0, 50, 12], [0, 0, 1]])
WIDE_K = np.array([[35.0, 0, 16], [0, 35, 12], [0, 0, 1]])
INFO_SIZE = {"width": 32, "height": 24}
STORAGES = ["mcap", "sqlite3", "ros1"]


def create_color(index, shape=(24, 32)):
    return np.full((*shape, 3), (index, 100, 200), np.uint8)


def create_depth(offset=0):
    return np.full((24, 32), 1000 + offset, np.uint16)


def encode_png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def get_indices(frames):
    return [int(frame.image[0, 0, 0]) for frame in frames]


def get_storage_file(path):
    return (
        path if path.is_file() else next(file for file in path.iterdir() if file.suffix != ".yaml")
    )


def write_rgbd_bag(directory, storage, is_compressed=False, **options):
    """Depth is stamped 10 ms after its image, arrives 0.2 s late, and misses the fourth frame."""
    path = directory / ("étude #1?.bag" if storage == "ros1" else "étude 1")
    with BagWriter(path, storage, **options) as bag:
        for index in range(12):
            stamp, color = START + index / 10, create_color(index)
            if is_compressed:
                format_name = "rgb8; png compressed bgr8"
                bag.write_compressed_image(
                    "/rgb/image/compressed", stamp, encode_png(color), format_name
                )
            else:
                bag.write_image("/rgb/image", stamp, color[..., ::-1], "rgb8")
            if index == 9:
                bag.write_camera_info("/ir/camera_info", stamp, WIDE_K, frame_id="ir", **INFO_SIZE)
                bag.write_camera_info("/rgb/camera_info", stamp, K, **INFO_SIZE)
            if index >= 2 and index != 5:
                depth = (stamp - 0.19, create_depth(index - 2), "16UC1")
                bag.write_image("/aligned/image", *depth, receive_time=stamp)
                bag.write_image("/ir/depth", *depth, receive_time=stamp, frame_id="ir")
    return path


def write_color_bag(path, storage, count=20, shape=(24, 32), start_index=0):
    with BagWriter(path, storage) as bag:
        for index in range(start_index, start_index + count):
            bag.write_image("/image", START + index / 10, create_color(index, shape), "bgr8")
    return path


def rewrite_mcap(source, destination, **options):
    with source.open("rb") as input_file, destination.open("wb") as output_file:
        writer = Writer(output_file, chunk_size=5000, **options)
        writer.start("ros2")
        channel_id = None
        for schema, channel, message in make_reader(input_file).iter_messages():
            if channel_id is None:
                schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
                channel_id = writer.register_channel(channel.topic, "cdr", schema_id)
            writer.add_message(channel_id, message.log_time, message.data, message.publish_time)
        writer.finish()
    return destination


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("storage", STORAGES)
def test_every_image_has_its_depth_and_calibration(
    tmp_path, read_recording, storage, is_compressed
):
    frames, recording = read_recording(write_rgbd_bag(tmp_path, storage, is_compressed))

    assert [frame.image[0, 0].tolist() for frame in frames] == [[n, 100, 200] for n in range(12)]
    assert [frame.stamp - START for frame in frames] == pytest.approx(np.arange(12) / 10, abs=1e-6)
    depths = [None if frame.depth is None else frame.depth[0, 0] - 1000 for frame in frames]
    assert depths == [0, 1, 2, None, 4, 5, 6, 7, 8, 9, None, None]
    assert all(np.array_equal(frame.camera.matrix, K) for frame in frames)
    assert recording.report.counts == {Loss.DEPTH: 3}


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", "storage"), *((s, mode) for s in STORAGES[:2] for mode in (None, "file", "message"))],
)
def test_bag_opens_as_directory_or_file_without_metadata(
    tmp_path, read_recording, storage, compression
):
    path = write_rgbd_bag(tmp_path, storage, compression=compression).rename(tmp_path / "a#?.bag")

    for source in (path, path / "metadata.yaml", get_storage_file(path)):
        assert len(read_recording(source)[0]) == 12
    (path / "metadata.yaml").unlink()
    assert len(read_recording(path)[0]) == 12


def test_split_bag_is_read_in_order_and_missing_file_is_reported(tmp_path, read_recording):
    path = write_color_bag(tmp_path / "walk", "mcap", 2)
    for number, start_index in ((10, 4), (2, 2)):
        part = write_color_bag(tmp_path / f"walk_{number}", "mcap", 2, start_index=start_index)
        get_storage_file(part).rename(path / f"walk_{number}.mcap")
    (path / "walk_11.mcap").touch()

    assert get_indices(read_recording(path)[0]) == list(range(6))
    (path / "walk.mcap").unlink()
    report = read_recording(path)[1].report
    assert report.counts == {Loss.BAG_SECTION: 2}
    assert "walk.mcap is missing" in report.first_causes[Loss.BAG_SECTION]


def test_humble_bag_without_type_definitions_is_read(tmp_path, read_recording):
    file = get_storage_file(write_rgbd_bag(tmp_path, "sqlite3"))
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )

    assert len(read_recording(file)[0]) == 12


@pytest.mark.parametrize("storage", STORAGES[:2])
def test_service_events_do_not_prevent_reading(tmp_path, read_recording, storage):
    with BagWriter(tmp_path / "bag", storage) as bag:
        bag.add_silent_topic(
            "/reset/_service_event", "std_srvs/srv/Trigger_Event", "---\nbool success"
        )
        bag.write_image("/image", 1, create_color(7), "bgr8")

    assert get_indices(read_recording(tmp_path / "bag")[0]) == [7]


def test_depth_and_calibration_topics_can_be_named_or_disabled(tmp_path, read_recording):
    path = write_rgbd_bag(tmp_path, "mcap")

    named = read_recording(path, info_topic="/ir/camera_info", depth_topic="none")[0][0]
    frames, recording = read_recording(path, info_topic="none", depth_topic="/ir/depth")

    assert (named.depth, named.camera.matrix[0, 0]) == (None, 35)
    assert (frames[0].camera, frames[0].depth) == (None, None)
    assert "not aligned" in recording.notes[-1]


def test_several_cameras_require_a_topic(tmp_path, read_recording):
    path = tmp_path / "two"
    with BagWriter(path, "mcap") as bag:
        bag.write_image("/left/image", 1, create_color(1), "bgr8")
        bag.write_compressed_image("/left/image/compressed", 1, encode_png(create_color(1)), "png")
        bag.write_image("/right/image", 1, create_color(2), "bgr8")
        bag.write_image("/depth", 1, create_depth(7), "16UC1", frame_id="elsewhere")

    with pytest.raises(InputError, match=r"--topic one of /left/image, /right/image$"):
        read_recording(path)
    with pytest.raises(InputError, match="no such messages on /middle; it has"):
        read_recording(path, topic="/middle")
    (frame,), recording = read_recording(path, topic="right/image")
    assert (frame.image[0, 0, 0], frame.depth) == (2, None)
    assert "assume_aligned_depth" in recording.notes[-1]
    assert (
        read_recording(path, topic="/right/image", depth_topic="/depth")[0][0].depth[0, 0] == 1007
    )


@pytest.mark.parametrize("has_raw_topics", [True, False])
def test_color_and_aligned_depth_are_chosen_among_all_realsense_topics(
    tmp_path, read_recording, has_raw_topics
):
    grey = np.zeros((24, 32), np.uint8)
    streams = {
        "color/image_raw": (create_color(5), "bgr8", "color"),
        "aligned_depth_to_color/image_raw": (create_depth(1), "16UC1", "color"),
        "aligned_depth_to_infra1/image_raw": (create_depth(2), "16UC1", "infra1"),
        "depth/image_rect_raw": (create_depth(3), "16UC1", "depth"),
        "infra1/image_rect_raw": (grey, "mono8", "infra1"),
        "infra2/image_rect_raw": (grey, "mono8", "infra1"),
    }
    with BagWriter(tmp_path / "all", "mcap") as bag:
        for name, (pixels, encoding, frame_id) in streams.items():
            topic, is_depth = f"/camera/camera/{name}", encoding == "16UC1"
            matrix = K if frame_id == "color" else WIDE_K
            info_topic = f"{topic.rpartition('/')[0]}/camera_info"
            bag.write_camera_info(info_topic, 1, matrix, frame_id=frame_id, **INFO_SIZE)
            header = struct.pack("<IIBII", 24, 32, 0, pixels[0].nbytes, len(encoding))
            transports = {
                "compressed": (
                    encode_png(grey if is_depth else pixels),
                    f"{encoding}; png compressed ",
                ),
                "compressedDepth": (bytes(12) + encode_png(pixels), "16UC1; compressedDepth png")
                if is_depth
                else (b"", ""),
            }
            if has_raw_topics:
                bag.write_image(topic, 1, pixels, encoding, frame_id=frame_id)
                transports["zstd"] = (
                    header + encoding.encode() + gzip.compress(pixels.tobytes()),
                    "zstd",
                )
            for suffix, message in transports.items():
                bag.write_compressed_image(f"{topic}/{suffix}", 1, *message, frame_id=frame_id)

    (frame,), recording = read_recording(tmp_path / "all")

    assert (frame.image[0, 0, 0], frame.depth[0, 0], frame.camera.matrix[0, 0]) == (5, 1001, 50)
    assert recording.topics["camera_info"] == "/camera/camera/color/camera_info"


def test_realsense_viewer_bag_is_read_without_its_unaligned_depth(tmp_path, read_recording):
    streams = {
        "/device_0/sensor_0/Depth_0": (create_depth(), "mono16", WIDE_K),
        "/device_0/sensor_0/Infrared_1": (np.zeros((24, 32), np.uint8), "8UC1", WIDE_K),
        "/device_0/sensor_1/Color_0": (create_color(3), "bgr8", K),
    }
    with BagWriter(tmp_path / "viewer.bag", "ros1") as bag:
        for name, (pixels, encoding, matrix) in streams.items():
            model = {"distortion_model": "Inverse Brown Conrady", "receive_time": 1e-9}
            bag.write_camera_info(f"{name}/info/camera_info", 0, matrix, frame_id="", **model)
            fields = {"frame_id": "1", "edit_data": lambda data: data + struct.pack("<f", 0.001)}
            bag.write_image(f"{name}/image/data", 1, pixels, encoding, **fields)

    (frame,), recording = read_recording(tmp_path / "viewer.bag")

    assert (frame.image[0, 0, 0], frame.depth, frame.camera.matrix[0, 0]) == (3, None, 50)
    assert "not aligned" in recording.notes[-1]


def test_infrared_labelled_16uc1_is_the_image_and_not_depth(tmp_path, read_recording):
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        bag.write_image("/depth_camera/ir/image_raw", 1, create_depth(), "16UC1")
        bag.write_image("/depth_camera/depth/image_raw", 1, create_depth(5), "16UC1")

    (frame,), _ = read_recording(tmp_path / "bag")

    assert (frame.image[0, 0, 0], frame.depth[0, 0]) == (200, 1005)


@pytest.mark.parametrize(("stamp", "expected"), [(0, [5, 5.5, 6]), (2, [2, 2.5, 3])])
def test_zero_and_repeated_stamps_advance_with_receive_time(
    tmp_path, read_recording, stamp, expected
):
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        for receive_time in (5, 5.5, 6):
            bag.write_image("/image", stamp, create_color(0), "bgr8", receive_time=receive_time)

    assert [frame.stamp for frame in read_recording(tmp_path / "bag")[0]] == expected


@pytest.mark.parametrize(
    ("method", "encoder", "encoding"),
    [
        (BagWriter.write_ffmpeg_packet, "libx264", "h264_nvenc"),
        (BagWriter.write_ffmpeg_packet, "libx265", "hevc;yuv420p;bgr8;bgr8"),
        (BagWriter.write_compressed_video, "libx265", "h265"),
        (BagWriter.write_compressed_image, "libx264", "h264"),
    ],
)
def test_video_packets_resume_at_keyframes_with_their_stamps(
    tmp_path, read_recording, method, encoder, encoding
):
    packets = encode_packets(
        [np.full((64, 64, 3), 10 * n, np.uint8) for n in range(20)], encoder, 5
    )
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        for index in range(2, 20):
            fields = {"edit_data": lambda data: data[:8]} if index == 12 else {}
            method(bag, "/image/ffmpeg", 1 + index, packets[index], encoding, **fields)

    frames, recording = read_recording(tmp_path / "bag")

    expected_indices = [*range(5, 12), *range(15, 20)]
    assert [frame.stamp - 1 for frame in frames] == expected_indices
    assert [round(frame.image.mean() / 10) for frame in frames] == expected_indices
    assert recording.report.skipped_frame_count == 6


@pytest.mark.parametrize(
    "options",
    [{"compression": compression} for compression in CompressionType] + [{"use_chunking": False}],
)
def test_mcap_without_footer_is_read_up_to_its_end(tmp_path, read_recording, options):
    source = get_storage_file(write_color_bag(tmp_path / "bag", "mcap", 60))
    path = rewrite_mcap(source, tmp_path / "killed.mcap", **options)
    assert len(read_recording(path)[0]) == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    frames, recording = read_recording(path)

    assert get_indices(frames) == list(range(len(frames)))
    assert 20 < len(frames) < 60
    assert "truncated" in recording.report.first_causes[Loss.BAG_SECTION]


def test_truncated_chunk_gives_its_complete_messages(tmp_path, read_recording):
    file = get_storage_file(write_color_bag(tmp_path / "bag", "mcap"))
    data = file.read_bytes()
    file.write_bytes(data[: data.index(create_color(15).tobytes()) + 100])

    assert get_indices(read_recording(tmp_path / "bag")[0]) == list(range(15))


def test_damaged_mcap_chunk_loses_only_its_own_messages(tmp_path, read_recording):
    source = get_storage_file(write_color_bag(tmp_path / "bag", "mcap"))
    path = rewrite_mcap(source, tmp_path / "damaged.mcap", compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(create_color(10).tobytes(), bytes(24 * 32 * 3)))

    frames, recording = read_recording(path)

    assert {*range(8), *range(13, 20)} <= set(get_indices(frames)) <= set(range(20)) - {10}
    assert recording.report.counts == {Loss.BAG_SECTION: 1}


def test_truncated_sqlite_file_is_read_up_to_its_end(tmp_path, read_recording):
    file = get_storage_file(write_color_bag(tmp_path / "bag", "sqlite3", 60, (48, 64)))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])

    frames, recording = read_recording(file)

    assert get_indices(frames) == list(range(len(frames)))
    assert 20 < len(frames) < 60
    assert recording.report.counts


def test_write_ahead_log_of_killed_recorder_is_read(tmp_path, read_recording):
    file = get_storage_file(write_color_bag(tmp_path / "bag", "sqlite3", 3))
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 1000000000, data FROM messages"
        )
        shutil.copytree(file.parent, tmp_path / "killed")

    assert len(read_recording(tmp_path / "killed")[0]) == 6


def test_damaged_ros1_message_record_loses_only_itself(tmp_path, read_recording):
    path = write_color_bag(tmp_path / "damaged.bag", "ros1", 5)
    data = bytearray(path.read_bytes())
    image = create_color(2).tobytes()
    next_record = data.index(image) + len(image)
    data[next_record : next_record + 40] = bytes(40)
    path.write_bytes(data)

    frames, recording = read_recording(path)

    assert (get_indices(frames), recording.report.counts) == ([0, 1, 2, 4], {Loss.BAG_SECTION: 1})


def test_ros1_bag_without_index_raises_input_error(tmp_path, read_recording):
    path = write_color_bag(tmp_path / "killed.bag", "ros1")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    with pytest.raises(InputError, match=r"killed\.bag is damaged or unfinished"):
        read_recording(path)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("damage", [{"height": 99}, {"edit_data": lambda data: data[:30]}])
def test_damaged_messages_are_skipped_and_counted(tmp_path, read_recording, storage, damage):
    with BagWriter(tmp_path / "one.bag", storage) as bag:
        for index in range(4):
            fields = {} if index % 2 else damage
            bag.write_image("/image", 1 + index, create_color(index), "bgr8", **fields)

    frames, recording = read_recording(tmp_path / "one.bag")

    assert (get_indices(frames), recording.report.skipped_frame_count) == ([1, 3], 2)
    assert "message 0 of /image" in recording.report.first_causes[Loss.FRAME]


def test_unusable_depth_and_calibration_are_reported_and_leave_2d(tmp_path, read_recording):
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        bag.write_image("/image", 1, create_color(0), "bgr8")
        bag.write_image("/depth", 900, create_depth(), "16UC1", receive_time=1)
        bag.write_camera_info("/camera_info", 1, K, distortion_model="omni")
        bag.add_silent_topic("/silent", "sensor_msgs/msg/Image")

    (frame,), recording = read_recording(tmp_path / "bag")

    assert (frame.depth, frame.camera) == (None, None)
    assert "exceeds depth_tolerance" in recording.report.first_causes[Loss.DEPTH]
    assert "'omni'" in recording.report.first_causes[Loss.CALIBRATION]
    assert (
        "no readable message" in read_recording(tmp_path / "bag", depth_topic="silent")[1].notes[-1]
    )


def test_bag_without_readable_image_raises_input_error(tmp_path, read_recording):
    with BagWriter(tmp_path / "bad", "mcap") as bag:
        bag.write_image("/image", 1, create_color(0), "nv99")
    with BagWriter(tmp_path / "none", "mcap") as bag:
        bag.write_camera_info("/camera_info", 1, K)

    with pytest.raises(InputError, match=r"no frame of the bag can be read.*'nv99'"):
        read_recording(tmp_path / "bad")
    with pytest.raises(InputError, match="no color or grey"):
        read_recording(tmp_path / "none")
