"""Run the teacher over the corpus, and keep what it expects at each piece of each sentence.

    python scripts/english/teach.py WORK_DIR

A masked language model scores a word as `row(word) · state(place) + bias(word)`. Rows and states
are cut to the directions that move those scores most, which is what makes the student small.
"""

import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

TEACHER = "distilbert/distilbert-base-uncased"  # Apache 2.0
WIDTH = 320
SENTENCES_A_PART = 10_000
PIECES_A_BATCH = 1024


def parts(work: Path) -> Iterator[list[dict]]:
    with (work / "corpus.jsonl").open(encoding="utf-8") as file:
        while lines := list(itertools.islice(file, SENTENCES_A_PART)):
            yield [json.loads(line) for line in lines]


def read(model, tokenizer, sentences: list[dict]) -> dict[str, np.ndarray]:
    """Flat arrays, sorted by the sentences' lengths. Only a word's first piece has a tag."""
    encoded = tokenizer([each["text"] for each in sentences], return_offsets_mapping=True)
    by_length = defaultdict(list)
    for sentence, ids, offsets in zip(sentences, encoded.input_ids, encoded.offset_mapping):
        tags = [sentence["tags"].get(str(start), "") if end else "" for start, end in offsets]
        by_length[len(ids)].append((ids, tags))
    found = defaultdict(list)
    for length, rows in sorted(by_length.items()):
        ids = torch.tensor([ids for ids, _ in rows])
        for batch in ids.split(PIECES_A_BATCH // length + 1):
            hidden = model.vocab_transform(model.distilbert(batch)[0])
            state = model.vocab_layer_norm(model.activation(hidden))
            found["states"].append(state.flatten(0, 1).float().numpy())
        found["ids"].append(ids.flatten().numpy())
        found["tags"].append(np.ravel([tags for _, tags in rows]))
        found["lengths"].append(np.full(len(rows), length))
    return {name: np.concatenate(arrays) for name, arrays in found.items()}


def reduction(rows: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two (768, WIDTH) maps, for centred rows and centred states, that best keep their products."""
    variances, axes = np.linalg.eigh(np.cov(states.T))
    root = axes * np.sqrt(np.maximum(variances, 1e-8))
    _, sizes, directions = np.linalg.svd(rows @ root / len(rows) ** 0.5, full_matrices=False)
    directions, sizes = directions[:WIDTH].T, sizes[:WIDTH]
    # Rows come out white, so that a state's squared error is that of the scores.
    return root @ directions / sizes, np.linalg.inv(root).T @ directions * sizes


@torch.inference_mode()
def main(work: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    tokenizer.save_pretrained(work)
    model = AutoModelForMaskedLM.from_pretrained(TEACHER).eval()
    rows, bias = model.vocab_projector.weight.numpy(), model.vocab_projector.bias.numpy()
    pieces = tokenizer.convert_ids_to_tokens(list(range(len(rows))))
    is_word = np.array([piece.isascii() and piece.isalpha() for piece in pieces])
    rows = rows - rows[is_word].mean(axis=0)
    model = model.bfloat16()
    for number, sentences in enumerate(parts(work)):
        part = read(model, tokenizer, sentences)
        if number == 0:
            is_content = np.isin(part["tags"].astype("U2"), ["NN", "VB", "JJ", "RB"])
            mean = part["states"][is_content].mean(axis=0)
            of_rows, of_states = reduction(rows[is_word], part["states"][is_content])
            np.savez(
                work / "table.npz", rows=rows @ of_rows, bias=bias + rows @ mean, pieces=pieces
            )
        part["states"] = ((part["states"] - mean) @ of_states.astype("f")).astype(np.float16)
        np.savez(work / f"part-{number:03}.npz", **part)
        print(f"part {number}: {len(part['ids']):,} pieces", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
