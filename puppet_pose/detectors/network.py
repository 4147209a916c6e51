"""Runs a LiteRT network on one thread."""

from pathlib import Path

import numpy as np

from puppet_pose.arrays import Floats, Image
from puppet_pose.errors import ModelError
from puppet_pose.quiet import suppress_stderr


def read_network_file(path: Path) -> bytes:
    """Return the content of a `.tflite` file, or raise `ModelError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read the network {path}: {error.strerror}") from error


class Network:
    """A `.tflite` model with one image input."""

    def __init__(self, content: bytes, *, path: Path, size: tuple[int, int] | None = None) -> None:
        """`size` replaces the input's width and height. `path` is used in error messages."""
        try:
            with suppress_stderr():
                from ai_edge_litert.interpreter import Interpreter

                self._interpreter = Interpreter(model_content=content, num_threads=1)
                input_index = self._interpreter.get_input_details()[0]["index"]
                if size is not None:
                    self._interpreter.resize_tensor_input(input_index, [1, size[1], size[0], 3])
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"{path} is damaged, or is not a .tflite model") from error
        outputs = self._interpreter.get_output_details()
        self.input_shape = tuple(self._interpreter.get_input_details()[0]["shape"].tolist())
        self.output_shapes = [tuple(output["shape"].tolist()) for output in outputs]
        self._get_input = self._interpreter.tensor(input_index)
        self._output_indices = [output["index"] for output in outputs]

    def run_inference(self, image: Image, *, gain: float = 1.0) -> list[Floats]:
        """Return the outputs, without their batch axis, for the input `image` times `gain`."""
        np.multiply(image, np.float32(gain), out=self._get_input()[0], casting="unsafe")
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._output_indices]
