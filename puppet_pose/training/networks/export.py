"""Conversion of the networks to LiteRT models, and of their weights back to PyTorch.

A model takes NHWC input. No operator depends on the image size, so the interpreter's
`resize_tensor_input` accepts any multiple of 32 pixels.
"""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, fx, nn

from puppet_pose.training.networks.layers import (
    AttentionPool,
    ConvNorm,
    GlobalPool,
    SpatialSoftmax,
    Upsample,
)
from puppet_pose.training.networks.litert_graph import GraphBuilder, read_weights
from puppet_pose.training.networks.tensors import disable_gradients

_DESCRIPTION = "puppet_pose, fine-tuned from Google's BlazePose. See the NOTICE file."
_CONV_AXES, _DEPTHWISE_AXES = (0, 2, 3, 1), (1, 2, 3, 0)
"""LiteRT's order of the axes of a PyTorch kernel."""


class _LayerTracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        leaves = (AttentionPool, ConvNorm, GlobalPool, SpatialSoftmax, Upsample)
        return isinstance(module, leaves) or bool(super().is_leaf_module(module, name))


def _get_kernel_axes(conv: nn.Conv2d) -> tuple[int, ...]:
    return _DEPTHWISE_AXES if conv.groups > 1 else _CONV_AXES


def _add_conv(
    graph: GraphBuilder,
    features: int,
    conv: nn.Conv2d,
    weights: tuple[Tensor, Tensor],
    name: str,
    activation: int = schema.ActivationFunctionType.NONE,
) -> int:
    _, rows, columns, channels = graph.get_shape(features)
    stride, margin, padding = conv.stride[0], int(conv.padding[0]), schema.Padding.SAME
    if stride > 1:  # SAME would pad asymmetrically here, unlike PyTorch.
        margins = graph.add_integers([(0, 0), (margin, margin), (margin, margin), (0, 0)])
        padded_shape = (1, rows + 2 * margin, columns + 2 * margin, channels)
        features = graph.add_operator("PAD", [features, margins], padded_shape)
        padding = schema.Padding.VALID
    kernel = graph.add_weights(weights[0].permute(_get_kernel_axes(conv)).numpy(), f"{name}.weight")
    inputs = [features, kernel, graph.add_weights(weights[1].numpy(), f"{name}.bias")]
    shape = (1, rows // stride, columns // stride, conv.out_channels)
    options = {"padding": padding, "strideW": stride, "strideH": stride}
    options["fusedActivationFunction"] = activation
    if conv.groups == 1:
        return graph.add_operator("CONV_2D", inputs, shape, "Conv2DOptions", **options)
    return graph.add_operator(
        "DEPTHWISE_CONV_2D", inputs, shape, "DepthwiseConv2DOptions", depthMultiplier=1, **options
    )


def _add_upsampling(graph: GraphBuilder, features: int) -> int:
    _, rows, columns, channels = graph.get_shape(features)
    shape = (1, 2 * rows, 2 * columns, channels)
    copies = graph.add_operator(
        "CONCATENATION",
        [features] * 4,
        (1, rows, columns, 4 * channels),
        "ConcatenationOptions",
        axis=3,
    )
    repeated = graph.add_operator(
        "DEPTH_TO_SPACE", [copies], shape, "DepthToSpaceOptions", blockSize=2
    )
    window = {"filterWidth": 3, "filterHeight": 3, "strideW": 1, "strideH": 1}
    return graph.add_operator("AVERAGE_POOL_2D", [repeated], shape, "Pool2DOptions", **window)


def _add_reshape(graph: GraphBuilder, tensor: int, shape: Sequence[int]) -> int:
    known_shape = np.empty(graph.get_shape(tensor), bool).reshape(shape).shape
    return graph.add_operator("RESHAPE", [tensor, graph.add_integers(shape)], known_shape)


def _flatten_cells(graph: GraphBuilder, features: int) -> int:
    return _add_reshape(graph, features, (1, -1, graph.get_shape(features)[-1]))


def _add_layer(graph: GraphBuilder, layer: nn.Module, name: str, inputs: Sequence[int]) -> int:
    features = inputs[-1]
    shape = graph.get_shape(features)
    match layer:
        case ConvNorm():
            kinds = schema.ActivationFunctionType
            activation = kinds.RELU6 if layer.has_activation else kinds.NONE
            return _add_conv(graph, features, layer.conv, layer.fold_weights(), name, activation)
        case nn.Conv2d():
            return _add_conv(graph, features, layer, (layer.weight.data, layer.bias.data), name)
        case nn.Linear():
            weights = [
                graph.add_weights(values.data.numpy(), key)
                for key, values in layer.named_parameters(name)
            ]
            shape = [1, layer.out_features]
            options = "FullyConnectedOptions"
            return graph.add_operator("FULLY_CONNECTED", [features, *weights], shape, options)
        case nn.ReLU():
            return graph.add_operator("RELU", inputs, shape)
        case Upsample():
            return _add_upsampling(graph, features)
        case GlobalPool():
            axes = graph.add_integers([1, 2])
            return graph.add_operator("MEAN", [features, axes], (1, shape[-1]), "ReducerOptions")
        case SpatialSoftmax():
            operands = [_flatten_cells(graph, features), graph.add_integers([0, 2, 1])]
            shape = [1, shape[3], shape[1] * shape[2]]
            logits = graph.add_operator("TRANSPOSE", operands, shape)
            return graph.add_operator("SOFTMAX", [logits], shape, "SoftmaxOptions", beta=1.0)
        case AttentionPool():
            operands = [inputs[0], _flatten_cells(graph, features)]
            shape = [1, graph.get_shape(inputs[0])[1], shape[-1]]
            pooled = graph.add_operator("BATCH_MATMUL", operands, shape, "BatchMatMulOptions")
            return _add_reshape(graph, pooled, (1, shape[1] * shape[2]))
    raise TypeError(f"The layer {name!r} of type {type(layer).__name__} cannot be exported.")


@disable_gradients
def export_network(network: nn.Module, size: tuple[int, int], output_names: Sequence[str]) -> bytes:
    """Return `network`, which is on the CPU, as a model whose default (width, height) is `size`."""
    graph = GraphBuilder()
    image = graph.add_tensor((1, size[1], size[0], 3), name="image", shapeSignature=[1, -1, -1, 3])
    tensors: dict[Any, int] = {}
    for node in _LayerTracer().trace(network).nodes:
        inputs = [tensors[source] for source in node.all_input_nodes]
        if node.op == "placeholder":
            tensors[node] = image
        elif node.op == "call_module":
            layer = network.get_submodule(node.target)
            tensors[node] = _add_layer(graph, layer, node.target, inputs)
        elif node.target is operator.add:
            tensors[node] = graph.add_operator(
                "ADD", inputs, graph.get_shape(inputs[0]), "AddOptions"
            )
        elif node.target == "detach":
            tensors[node] = inputs[0]
        elif node.op != "output":
            raise TypeError(f"The operation {node.target} cannot be exported.")
    for tensor, name in zip(inputs, output_names, strict=True):
        graph.set_name(tensor, name)
    return graph.serialize_model([image], inputs, _DESCRIPTION)


@disable_gradients
def import_weights(network: nn.Module, content: bytes, images: Tensor) -> None:
    """Set `network` to compute the same function as the exported model `content`.

    The model has no normalization layers, so their statistics are measured on `images`.
    """
    arrays = read_weights(content)

    def load_layer(name: str, layer: nn.Module, inputs: tuple[Tensor]) -> None:
        kernel, bias = (
            torch.from_numpy(arrays[f"{name}.{key}"]).to(images.device)
            for key in ("weight", "bias")
        )
        if kernel.ndim == 4:
            axes = _get_kernel_axes(layer.conv if isinstance(layer, ConvNorm) else layer)
            kernel = kernel.permute(np.argsort(axes).tolist())
        if isinstance(layer, ConvNorm):
            layer.unfold_weights(kernel, bias, *inputs)
        else:
            layer.load_state_dict({"weight": kernel, "bias": bias})

    hooks = [
        layer.register_forward_pre_hook(partial(load_layer, name))
        for name, layer in network.named_modules()
        if f"{name}.weight" in arrays
    ]
    network.eval()(images)
    for hook in hooks:
        hook.remove()
