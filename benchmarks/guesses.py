"""How often `unknown="guess"` lands near the true vector, beside the first suggested spelling.

python -m benchmarks.guesses SPACE_DIR MISSPELLINGS

MISSPELLINGS has lines such as `recieve->receive`, as codespell's dictionary does.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import polyseme
from benchmarks.harness import K


def guesses(space: polyseme.Client, words: list[str]) -> dict[str, list]:
    """By each of the two ways, a vector or None for each word."""

    def first_suggestion(word: str) -> list[float] | None:
        try:
            space.vectors(word)
        except polyseme.NotFoundError as error:
            return space[error.suggestions[0]] if error.suggestions else None
        raise AssertionError(f"the space has {word!r}")

    return {
        "guess": space.vectors(words, unknown="guess", missing="skip"),
        "first suggestion": list(map(first_suggestion, words)),
    }


def report(space: polyseme.Client, kind: str, truths: list[str], made: dict[str, list]) -> None:
    """A word that gets no vector counts as a miss, with a cosine of 0."""
    for way, vectors in made.items():
        given = [(truth, vector) for truth, vector in zip(truths, vectors) if vector]
        found = space.neighbors_batch([vector for _, vector in given], K, exact=True)
        near = sum(truth in each.words for (truth, _), each in zip(given, found))
        cosines = sum(1 - space.distances(vector, truth)[0] for truth, vector in given)
        shares = (f"{count / len(truths):.2f}" for count in (len(given), near, cosines))
        print(f"| {len(truths)} {kind} | {way} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("space", type=Path)
    parser.add_argument("misspellings", type=Path)
    parser.add_argument("--words", type=int, default=500)
    args, random = parser.parse_args(), np.random.default_rng(0)
    whole = polyseme.open(args.space)
    print(f"| words | way | answered | true word among the {K} nearest | mean cosine to it |")

    words = list(whole)
    known = set(words)
    lines = (line.split("->") for line in args.misspellings.read_text("utf-8").splitlines())
    pairs = [(wrong, right) for wrong, right in lines if right in known and wrong not in whole]
    wrong, right = zip(*random.permutation(pairs)[: args.words].tolist())
    report(whole, "misspelt", list(right), guesses(whole, list(wrong)))

    left_out = [words[at] for at in random.choice(len(words), args.words, replace=False)]
    with tempfile.TemporaryDirectory() as folder:
        rest = polyseme.open(shutil.copytree(args.space, Path(folder) / "space"))
        rest.delete(left_out)
        left_out = [word for word in left_out if word not in rest]  # nor under another spelling
        report(whole, "left out", left_out, guesses(rest, left_out))


if __name__ == "__main__":
    main()
