"""Write the trained student into the package, in 8 bits.

python scripts/english/export.py WORK_DIR
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization import quantize_dynamic
from student import TAGS, WIDTH, Student

FOLDER = Path(__file__).parents[2] / "server/polyseme_server/substitutes/english"


class AtOnePlace(torch.nn.Module):
    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = student

    def forward(self, rows, place):
        state, tags = self.student(rows[None], place)
        return state[0, 0], tags[0, 0].softmax(dim=0)


def main(work: Path) -> None:
    student = Student()
    student.load_state_dict(torch.load(work / "student.pt"))
    torch.onnx.export(
        AtOnePlace(student).eval(),
        (torch.zeros(7, WIDTH), torch.tensor([3])),
        work / "student.onnx",
        input_names=["rows", "place"],
        output_names=["state", "tags"],
        dynamic_axes={"rows": {0: "pieces"}},
        dynamo=False,
    )
    # Seven bits: processors without VNNI overflow on eight.
    quantize_dynamic(
        work / "student.onnx", FOLDER / "model.onnx", per_channel=True, reduce_range=True
    )

    table = np.load(work / "table.npz")
    rows = table["rows"][:, :WIDTH]
    steps = np.abs(rows).max(axis=1) / 127
    np.save(FOLDER / "rows.npy", np.round(rows / steps[:, None]).astype(np.int8))
    np.savez(
        FOLDER / "pieces.npz", steps=steps.astype("f"), bias=table["bias"].astype("f"), tags=TAGS
    )
    tokenizer = json.loads((work / "tokenizer.json").read_bytes())
    (FOLDER / "tokenizer.json").write_text(json.dumps(tokenizer, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
