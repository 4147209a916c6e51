"""The targets of a batch must describe its images."""

import pytest

torch = pytest.importorskip("torch")

from puppet_pose.training.networks import (  # noqa: E402
    losses,
    occluders,
    person_crops,
    pose_task,
    search_task,
)

LEFT_WRIST, RIGHT_WRIST = 9, 10


@pytest.fixture
def clean_images(monkeypatch):
    """Disable all changes of the images but the geometric ones."""
    for module in (person_crops, search_task):
        monkeypatch.setattr(module, "degrade_images", lambda images: images)
        monkeypatch.setattr(module, "draw_shapes", lambda images, *_: images)


def make_pose_batch(training_set, step_index=0):
    negatives = training_set.store.sizes.new_tensor(
        [[len(training_set.sources) - 1, 30, 30, 20, 0]]
    )
    return pose_task.PoseTask(training_set, 32, negatives).make_batch(step_index)


def read_pixels(images, points):
    columns, rows = points.round().long().unbind(-1)
    rows, columns = rows.clamp(0, images.shape[2] - 1), columns.clamp(0, images.shape[3] - 1)
    return images[torch.arange(len(images)), 0, rows, columns]


@pytest.mark.usefixtures("clean_images")
@pytest.mark.parametrize(
    ("step_index", "shape"), [(0, (160, 160)), (1, (224, 160)), (2, (128, 128))]
)
def test_pose_targets_follow_marker_and_swap_sides_when_mirrored(training_set, step_index, shape):
    batch = make_pose_batch(training_set, step_index)

    is_used = (batch["person"] == 1) & (batch["in_view"][:, [LEFT_WRIST, RIGHT_WRIST]] == 1).all(1)
    left, right = (
        read_pixels(batch["images"], batch["points"][:, joint])[is_used] > 0.5
        for joint in (LEFT_WRIST, RIGHT_WRIST)
    )
    assert batch["images"].shape[2:] == shape
    assert (left ^ right).all()
    assert left.any()
    assert right.any()


def test_joints_under_drawn_obstacles_are_not_visible(training_set, monkeypatch):
    def draw_obstacles(images, shapes, textures):
        obstacles = occluders.Shapes(*(field[:, -4:] for field in shapes))
        obstacles.fills.fill_(occluders.Fill.TEXTURE)
        return occluders.draw_shapes(images * 0, obstacles, torch.ones_like(images))

    monkeypatch.setattr(person_crops, "degrade_images", lambda images: images)
    monkeypatch.setattr(person_crops, "draw_shapes", draw_obstacles)

    batch = make_pose_batch(training_set)

    covered = torch.stack([read_pixels(batch["images"], p) for p in batch["points"].unbind(1)], 1)
    is_used = (batch["person"] == 1)[:, None] & (batch["in_view"] == 1) & ~batch["visible"].isnan()
    assert covered[is_used].sum() > 5
    assert (covered[is_used] > 0.5).tolist() == (batch["visible"][is_used] == 0).tolist()


@pytest.mark.usefixtures("clean_images")
def test_search_targets_locate_marker_at_any_roll(training_set):
    batch = search_task.SearchTask(training_set, 32).make_batch(0)

    peaks, cells = batch["peaks"].max(1)
    x, y, log_torso, down_x, down_y = batch["regression"][torch.arange(32), cells].T
    side = batch["images"].shape[2]
    necks = torch.complex(cells % (side // 8) + x, cells // (side // 8) + y) * 8 + (3.5 + 3.5j)
    spines = torch.complex(down_x, down_y) * 32 * log_torso.exp() / training_set.people["torso"][0]
    wrists = [torch.view_as_real(necks + spines * complex(30, offset)) for offset in (20, -20)]
    is_inside = torch.stack([((wrist > 9) & (wrist < side - 9)).all(1) for wrist in wrists]).all(0)
    is_used = (peaks > 0.99) & is_inside
    dilated = torch.nn.functional.max_pool2d(batch["images"][:, :1], 13, 1, 6)
    brightness = torch.maximum(*(read_pixels(dilated, wrist) for wrist in wrists))
    assert is_used.sum() >= 3
    assert (brightness[is_used] > 0.5).all()
    assert (down_y[peaks > 0.99] < -0.5).any()


def test_held_out_images_are_never_sampled(training_set):
    is_held_out = training_set.is_held_out
    person_weights = training_set.compute_person_weights("person_weight")

    assert is_held_out[training_set.people["image_index"]].any()
    assert (training_set.scene_weights == 0).tolist() == is_held_out.tolist()
    assert (person_weights == 0).tolist() == is_held_out[
        training_set.people["image_index"]
    ].tolist()


def test_negatives_exclude_labelled_people(training_set):
    network = torch.nn.Conv2d(3, 6, 8, 8).to(training_set.bodies.device)
    torch.nn.init.zeros_(network.weight)
    torch.nn.init.zeros_(network.bias)  # Each cell is a peak.

    negatives = pose_task.mine_negatives(training_set, network, 4)

    bodies = training_set.bodies[negatives[:, 0].long(), 0]
    is_similar = (negatives[:, 3] / bodies[:, 2]).log().abs() < 0.5
    assert is_similar.any()
    assert (negatives[:, 1:3] - bodies[:, :2]).norm(dim=1)[is_similar].min() > 20


def test_minimum_of_losses_decodes_to_targets(training_set):
    make_tensor = training_set.bodies.new_tensor
    cells, yaws = make_tensor([[[5.3, 9.6]]]), make_tensor([2.0])
    maps, bins = (
        training_set.bodies.new_zeros(shape).requires_grad_() for shape in ((1, 320), (1, 8))
    )
    optimizer = torch.optim.Adam([maps, bins], lr=0.3)
    for _ in range(150):
        optimizer.zero_grad()
        heatmaps = maps.softmax(1).view(1, 1, 20, 16)
        loss = losses.compute_heatmap_loss(heatmaps, cells, make_tensor([[1.0]]), 0.9)
        (loss + losses.compute_yaw_loss(bins, yaws)).backward()
        optimizer.step()

    assert losses.decode_heatmaps(heatmaps, 3)[0][0, 0].tolist() == pytest.approx(
        [5.3, 9.6], abs=0.05
    )
    assert losses.decode_yaw(bins)[0].item() == pytest.approx(2.0, abs=0.05)
