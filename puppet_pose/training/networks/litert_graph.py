"""Writing and reading of LiteRT flatbuffers with float16 weights."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

_SCHEMA_VERSION = 3
_TENSOR_TYPES = {
    np.dtype(np.float16): schema.TensorType.FLOAT16,
    np.dtype(np.int32): schema.TensorType.INT32,
}


def _create_table(table_name: str, /, **fields: Any) -> Any:
    table = getattr(schema, f"{table_name}T")()
    vars(table).update(fields)
    return table


class GraphBuilder:
    """Collects the tensors and operators of one graph. A tensor is identified by its index."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._operator_codes: list[int] = []
        self._buffers = [_create_table("Buffer")]  # The schema reserves buffer 0 for "no data".

    def get_shape(self, tensor: int) -> list[int]:
        return list(self._tensors[tensor].shape)

    def set_name(self, tensor: int, name: str) -> None:
        self._tensors[tensor].name = name

    def add_tensor(self, shape: Sequence[int], **fields: Any) -> int:
        """Add a tensor, by default a float32 one without data."""
        self._tensors.append(_create_table("Tensor", shape=list(shape), **fields))
        return len(self._tensors) - 1

    def add_integers(self, values: ArrayLike) -> int:
        return self._add_constant(np.asarray(values, np.int32), "")

    def add_weights(self, values: ArrayLike, name: str = "") -> int:
        """Store `values` as float16 under `name`, and return them as a float32 tensor."""
        weights = np.asarray(values, np.float16)
        if not np.isfinite(weights).all():
            raise ValueError(f"The weights {name!r} are not finite as float16.")
        return self.add_operator("DEQUANTIZE", [self._add_constant(weights, name)], weights.shape)

    def add_operator(
        self,
        operator_name: str,
        inputs: Sequence[int],
        output_shape: Sequence[int],
        options_name: str = "NONE",
        **options: Any,
    ) -> int:
        """Add a `schema.BuiltinOperator` with `schema.BuiltinOptions`, and return its output."""
        code = getattr(schema.BuiltinOperator, operator_name)
        if code not in self._operator_codes:
            self._operator_codes.append(code)
        output = self.add_tensor(output_shape)
        operator = _create_table(
            "Operator",
            opcodeIndex=self._operator_codes.index(code),
            inputs=list(inputs),
            outputs=[output],
            builtinOptionsType=getattr(schema.BuiltinOptions, options_name),
            builtinOptions=None
            if options_name == "NONE"
            else _create_table(options_name, **options),
        )
        self._operators.append(operator)
        return output

    def serialize_model(self, inputs: list[int], outputs: list[int], description: str) -> bytes:
        graph = _create_table(
            "SubGraph",
            tensors=self._tensors,
            operators=self._operators,
            inputs=inputs,
            outputs=outputs,
        )
        codes = [
            _create_table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)
            for code in self._operator_codes
        ]
        model = _create_table(
            "Model",
            version=_SCHEMA_VERSION,
            description=description,
            operatorCodes=codes,
            subgraphs=[graph],
            buffers=self._buffers,
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add_constant(self, values: NDArray[Any], name: str) -> int:
        self._buffers.append(
            _create_table("Buffer", data=np.frombuffer(values.tobytes(), np.uint8))
        )
        return self.add_tensor(
            values.shape, type=_TENSOR_TYPES[values.dtype], buffer=len(self._buffers) - 1, name=name
        )


def read_weights(content: bytes) -> dict[str, NDArray[np.float32]]:
    """Return the named weights of a model that `GraphBuilder` wrote."""
    model = schema.ModelT.InitFromPackedBuf(content)
    return {
        tensor.name.decode(): np.frombuffer(model.buffers[tensor.buffer].data, np.float16)
        .reshape(tensor.shape)
        .astype(np.float32)
        for tensor in model.subgraphs[0].tensors
        if tensor.type == schema.TensorType.FLOAT16 and tensor.name
    }
