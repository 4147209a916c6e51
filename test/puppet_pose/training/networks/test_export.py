import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

torch = pytest.importorskip("torch")

from puppet_pose.training.networks.export import export_network, import_weights  # noqa: E402
from puppet_pose.training.networks.model import PoseNetwork, SearchNetwork  # noqa: E402


def make_network(network_class):
    """Return a random network whose normalization statistics keep its outputs near 1."""
    torch.manual_seed(0)
    network = network_class()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.constant_(module.weight, 0.3)
            torch.nn.init.constant_(module.bias, 0.3)
    network.requires_grad_(False)(torch.rand(4, 3, 96, 96))
    return network.eval()


def run_model(content, images):
    interpreter = Interpreter(model_content=content)
    interpreter.resize_tensor_input(0, (1, *images.shape[2:], 3))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, images.permute(0, 2, 3, 1).numpy())
    interpreter.invoke()
    details = interpreter.get_output_details()
    return {output["name"]: interpreter.get_tensor(output["index"]) for output in details}


@pytest.mark.parametrize("shape", [(64, 64), (128, 96)])
def test_pose_model_matches_pytorch_at_each_input_size(shape):
    network, images = make_network(PoseNetwork), torch.rand(1, 3, *shape)

    outputs = run_model(export_network(network, (64, 64), ["heatmaps", "attributes"]), images)

    heatmaps, attributes = network(images)
    np.testing.assert_allclose(outputs["heatmaps"], heatmaps, rtol=0.02)
    np.testing.assert_allclose(outputs["attributes"], attributes, atol=0.002)


def test_search_model_matches_pytorch_with_channels_last():
    network, images = make_network(SearchNetwork), torch.rand(1, 3, 64, 160)

    outputs = run_model(export_network(network, (64, 64), ["cells"]), images)

    np.testing.assert_allclose(outputs["cells"], network(images).permute(0, 2, 3, 1), atol=0.02)


def test_imported_weights_reproduce_exported_network():
    network, imported, images = make_network(PoseNetwork), PoseNetwork(), torch.rand(2, 3, 64, 64)

    content = export_network(network, (64, 64), ["heatmaps", "attributes"])
    import_weights(imported, content, torch.rand(4, 3, 96, 96))

    for actual, expected in zip(imported(images), network(images), strict=True):
        np.testing.assert_allclose(actual.detach(), expected, rtol=0.02, atol=0.001)


def test_diverged_weights_are_not_exported():
    network = SearchNetwork()
    network.cells[1].bias.data[0] = torch.nan

    with pytest.raises(ValueError, match=r"cells\.1\.bias"):
        export_network(network, (64, 64), ["cells"])
