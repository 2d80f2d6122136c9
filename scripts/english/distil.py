"""Train the student to give the teacher's state and the tagger's tag at each piece.

python scripts/english/distil.py WORK_DIR EPOCHS
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import torch
from student import TAGS, WIDTH, Student, near_loss
from torch.nn import functional

PIECES_A_BATCH = 1024  # which the processor's cache holds
BATCHES_A_STEP = 6
NEAR, NEAR_DRAWN = 96, 16
SAME_TAG = {"NNPS": "NNP", "VBP": "VB"}
NO_TAG = -100  # PyTorch ignores it.


def tag_numbers(tags: np.ndarray) -> np.ndarray:
    names, places = np.unique(tags, return_inverse=True)
    names = [SAME_TAG.get(name, name) for name in names]
    numbers = [NO_TAG if not name else TAGS.index(name) if name in TAGS else 0 for name in names]
    return np.array(numbers)[places]


def batches(file: Path) -> list[tuple[torch.Tensor, ...]]:
    """Ids, states and tags. A batch's sentences have one length, so none is padded."""
    part = np.load(file)
    arrays = part["ids"], part["states"][:, :WIDTH].copy(), tag_numbers(part["tags"])
    found, start = [], 0
    for length, count in zip(*np.unique(part["lengths"], return_counts=True)):
        end = start + length * count
        same = [
            torch.from_numpy(array[start:end]).unflatten(0, (count, length)) for array in arrays
        ]
        pieces = -(-length * count // PIECES_A_BATCH)
        found += zip(*(rows.tensor_split(int(pieces)) for rows in same))
        start = end
    return found


def nearest_words(data: list, table: np.lib.npyio.NpzFile) -> torch.Tensor:
    """(pieces, NEAR): the words that the teacher puts in each piece's place, on average."""
    rows, bias = torch.tensor(table["rows"][:, :WIDTH]).float(), torch.tensor(table["bias"])
    sums, counts = torch.zeros_like(rows), torch.zeros(len(rows))
    for ids, states, _ in data:
        sums.index_add_(0, ids.flatten(), states.flatten(0, 1).float())
        counts += torch.bincount(ids.flatten(), minlength=len(rows))
    bias[~torch.tensor([piece.isalpha() for piece in table["pieces"]])] = -torch.inf
    means = sums / counts.clamp(min=1)[:, None]
    best = [(some @ rows.T + bias).topk(NEAR + 1).indices for some in means.split(1000)]
    return torch.cat(best)[:, 1:]  # The first is the piece itself.


def main(work: Path, epochs: int) -> None:
    torch.manual_seed(0)
    table = np.load(work / "table.npz")
    rows = torch.tensor(table["rows"][:, :WIDTH]).bfloat16()
    data = [batch for file in sorted(work.glob("part-*.npz")) for batch in batches(file)]
    near = nearest_words(data, table)
    student = Student()
    matrices = [
        w for name, w in student.layers.named_parameters() if w.ndim == 2 and "weight" in name
    ]
    others = [w for w in student.parameters() if not any(w is matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, lr=0.003, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=0.002, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]
    steps = epochs * len(data) // BATCHES_A_STEP
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda s: min((s + 1) / 30, 1, (1 - s / steps) / 0.7)
        )
        for each in optimisers
    ]
    order = (data[at] for _ in range(epochs) for at in torch.randperm(len(data)))
    recent = []
    for step in range(steps):
        for ids, states, tags in itertools.islice(order, BATCHES_A_STEP):
            with torch.autocast("cpu", torch.bfloat16):
                found, tag_logits = student(rows[ids])
            is_content = tags > 0
            error = found[is_content].float() - states[is_content]
            drawn = near[ids[is_content]][:, torch.randperm(NEAR)[:NEAR_DRAWN]]
            losses = torch.stack(
                [
                    (found.float() - states).square().sum(dim=-1).mul(0.15 + is_content).mean(),
                    near_loss(error, rows[drawn]),
                    functional.cross_entropy(tag_logits.flatten(0, 1).float(), tags.flatten()),
                ]
            ).nan_to_num()  # A tiny batch may have no content word.
            (losses @ torch.tensor([1.0, 1.0, 0.5]) * ids.numel() / PIECES_A_BATCH).backward()
            recent.append(losses.detach())
        torch.nn.utils.clip_grad_norm_(student.parameters(), 5)
        for optimiser, schedule in zip(optimisers, schedules):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % 50 == 49 or step == steps - 1:
            print(f"step {step + 1} of {steps}", torch.stack(recent).mean(dim=0), flush=True)
            recent.clear()
            torch.save(student.state_dict(), work / "student.pt")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
