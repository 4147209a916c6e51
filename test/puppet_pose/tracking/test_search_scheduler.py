import numpy as np

from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.skeleton import Joint
from puppet_pose.tracking.camera_roll import CameraRoll
from puppet_pose.tracking.change_detection import paint_bodies
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.search_scheduler import SearchScheduler

EMPTY_ROOM = np.full((480, 640), 100, np.uint8)
ENTERED_ROOM = EMPTY_ROOM.copy()
ENTERED_ROOM[260:340, 510:570] = 220


def make_scheduler(spine=1j):
    """Return a scheduler that has seen a clear person with this `spine`, unless that is None."""
    roll = CameraRoll()
    if spine is not None:
        roll.record_person(ScaledBody(make_rest_pose(0, spine, 100), 100))
    return SearchScheduler(320, roll)


def collect_windows(scheduler, images, first_index=0, tracked=()):
    searches = [
        scheduler.schedule_search(Frame(image), index / 30, tracked, is_busy=False)
        for index, image in enumerate(images, first_index)
    ]
    return [search.window for search in searches if search]


def contains_point(window, point):
    inside = window.from_image(np.array(point, float))
    return (inside > 0).all() and (inside < (window.width, window.height)).all()


def test_first_scan_covers_the_image_and_its_tiles_within_half_a_second():
    whole, reduced, *tiles = collect_windows(make_scheduler(), [EMPTY_ROOM] * 15)
    assert whole == Window.from_image_size(640, 480, max_side=320)
    assert reduced.pixel_size > 1.5 * whole.pixel_size
    assert all(tile.pixel_size < 0.6 * whole.pixel_size for tile in tiles)
    for corner in [(5, 5), (635, 5), (5, 475), (635, 475)]:
        assert any(contains_point(tile, corner) for tile in tiles)


def test_unknown_roll_is_tried_at_every_right_angle_and_a_known_one_is_used():
    windows = collect_windows(make_scheduler(None), [EMPTY_ROOM] * 15)
    assert [round(np.degrees(window.angle)) for window in windows] == [0, 90, 270, 180, 0, 0, 0, 0]
    windows = collect_windows(make_scheduler(-1), [EMPTY_ROOM] * 15)
    assert all(window.angle == np.pi / 2 and window.width < window.height for window in windows)


def test_unchanged_room_is_searched_rarely_and_a_change_immediately():
    scheduler = make_scheduler()
    collect_windows(scheduler, [EMPTY_ROOM] * 300)
    assert 0 < len(collect_windows(scheduler, [EMPTY_ROOM] * 300, 300)) <= 7

    window, *_ = collect_windows(scheduler, [ENTERED_ROOM] * 7, 600)
    assert contains_point(window, (540, 300)) and window.pixel_size < 2


def test_first_scan_does_not_delay_the_search_of_a_change():
    _, window = collect_windows(make_scheduler(), [EMPTY_ROOM] + [ENTERED_ROOM] * 4)[::2]
    assert contains_point(window, (540, 300))


def test_continual_change_is_searched_at_a_bounded_rate():
    scheduler = make_scheduler()
    images = [np.roll(ENTERED_ROOM, 20 * index, axis=1) for index in range(32)] * 10
    collect_windows(scheduler, images)
    assert len(collect_windows(scheduler, images[:300], len(images))) <= 35


def test_painted_body_leaves_the_region_below_its_hips(body):
    pixels, window = (
        np.zeros((1000, 1000), np.uint8),
        Window.from_image_size(1000, 1000, max_side=1000),
    )
    paint_bodies(pixels, window, [ScaledBody(body, 130.0)], thickness=0.45, level=128)
    column, row = round(body[Joint.NECK].real), round(body[Joint.NECK].imag)
    assert pixels[row : row + 130, column].all()
    assert not pixels[row + 180 :].any()
