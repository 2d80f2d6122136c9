"""Running an ONNX graph."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np


def open_session(path: Path) -> Any:
    """An `onnxruntime.InferenceSession` that works on its caller's thread. Threads may share it.

    Weights that lie outside the graph's file are read from its folder, and from nowhere else.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read when the library loads.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # The host program may have loaded it already.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised, and need not be printed too.
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


class Transformer:
    """A graph with the inputs that Hugging Face's exports have."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self.inputs: list[str] = [each.name for each in self._session.get_inputs()]
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        self.takes_batches: bool = self._session.get_inputs()[0].shape[:1] != [1]

    def run(
        self, output: str, sequences: Sequence[Sequence[int] | np.ndarray], **more: np.ndarray
    ) -> np.ndarray:
        """The sequences are of one length. Inputs that the graph does not have are left out."""
        batch = np.array(sequences, np.int64)  # (sequences, pieces)
        given = {
            "input_ids": batch,
            "attention_mask": np.ones_like(batch),
            "token_type_ids": np.zeros_like(batch),
            "position_ids": np.arange(batch.shape[1], dtype=np.int64)[None],
            **more,
        }
        taken = {name: value for name, value in given.items() if name in self.inputs}
        return self._session.run([output], taken)[0]
