"""Extracts the heatmap branch of a MoveNet file, and resizes it."""

from typing import Any, NamedTuple

import flatbuffers
import numpy as np

from puppet_pose.detectors.coco import JOINT_COUNT
from puppet_pose.quiet import suppress_stderr


class HeatmapBranch(NamedTuple):
    """A `.tflite` model whose output, less `zero_point` and times `scale`, is the joint logits."""

    content: bytes
    scale: float
    zero_point: int


def extract_heatmap_branch(content: bytes, size: tuple[int, int]) -> HeatmapBranch | None:
    """Return the branch for inputs of width and height `size`, or None if the model has none."""
    with suppress_stderr():
        from ai_edge_litert import schema_py_generated as schema

    model: Any = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    # Tensor indices differ between the files, but only one sigmoid has a map for each joint.
    outputs = [
        int(operator.inputs[0])
        for operator in _find_operators(model, schema.BuiltinOperator.LOGISTIC)
        if graph.tensors[operator.inputs[0]].shape[3:].tolist() == [JOINT_COUNT]
    ]
    if not outputs:
        return None
    _prune_graph(model, outputs[0])
    input_size = graph.tensors[graph.inputs[0]].shape[1:3]
    for operator in _find_operators(model, schema.BuiltinOperator.RESIZE_BILINEAR):
        buffer = model.buffers[graph.tensors[operator.inputs[1]].buffer]
        resized = buffer.data.view(np.int32) * size[::-1] // input_size
        buffer.data = resized.astype(np.int32).view(np.uint8)

    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    quantization = graph.tensors[outputs[0]].quantization
    if quantization is None or quantization.scale is None:
        return HeatmapBranch(bytes(builder.Output()), 1.0, 0)
    scale, zero_point = float(quantization.scale[0]), int(quantization.zeroPoint[0])
    return HeatmapBranch(bytes(builder.Output()), scale, zero_point)


def _find_operators(model: Any, builtin_code: int) -> list[Any]:
    # Older files fill in only the deprecated code.
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    operators = model.subgraphs[0].operators
    return [operator for operator in operators if codes[operator.opcodeIndex] == builtin_code]


def _prune_graph(model: Any, output: int) -> None:
    """Make the tensor `output` the only output, and remove everything that it does not need."""
    graph, needed_tensors, needed_operators = model.subgraphs[0], {output}, []
    for operator in reversed(graph.operators):
        if needed_tensors.intersection(operator.outputs):
            needed_tensors.update(operator.inputs)
            needed_operators.append(operator)
    graph.outputs, graph.operators = [output], needed_operators[::-1]
    for index in set(range(len(graph.tensors))) - needed_tensors:
        graph.tensors[index].buffer = 0
    for index in set(range(len(model.buffers))) - {tensor.buffer for tensor in graph.tensors}:
        model.buffers[index].data = None
    model.signatureDefs = model.metadata = None
