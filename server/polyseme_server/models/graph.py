"""Writing an ONNX graph, one operator at a time."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper

_FUSED = "com.microsoft"  # onnxruntime's own operators
_PAGE_BYTES = 4096


class Graph:
    """Values are known by their names. Arrays go straight to `weights`, a file beside the graph.

    onnxruntime maps that file, so processes share the embeddings, and it may exceed 2 GB.
    """

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._inputs: list[onnx.ValueInfoProto] = []
        self._arrays: list[onnx.TensorProto] = []
        self._nodes: list[onnx.NodeProto] = []

    def input(self, name: str, *shape: int | str) -> str:
        """Declare an input of whole numbers."""
        self._inputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.INT64, shape))
        return name

    def apply(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Add a standard operator, and give its result. An empty name skips an optional input."""
        names = [each if isinstance(each, str) else self._array(each) for each in inputs]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def fused(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """As `apply`, for an operator of onnxruntime's."""
        return self.apply(operator, *inputs, domain=_FUSED, **attributes)

    def save(self, path: Path, **outputs: str) -> None:
        """Each output is a value under a name for callers."""
        nodes = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        typed = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in outputs]
        graph = helper.make_graph(self._nodes + nodes, "model", self._inputs, typed, self._arrays)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=8), path)

    def _array(self, array: np.ndarray) -> str:
        offset = self._weights.seek(-self._weights.tell() % _PAGE_BYTES, 1)
        self._weights.write(np.ascontiguousarray(array).data)
        place = {
            "location": Path(self._weights.name).name,
            "offset": offset,
            "length": array.nbytes,
        }
        tensor = onnx.TensorProto(
            name=f"array_{len(self._arrays)}",
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
        )
        self._arrays.append(tensor)
        return tensor.name
