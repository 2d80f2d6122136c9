"""polyseme export: a space's vectors or sense codes, as a word2vec file."""

import argparse
import sys
from pathlib import Path

from polyseme_server.errors import Unsupported, UserError, quoted


def register(commands: argparse._SubParsersAction) -> None:
    summary = "write a space's vectors as a word2vec file"
    parser = commands.add_parser("export", help=summary, description=summary)
    add = parser.add_argument
    add("space", type=Path, metavar="SPACE_DIR")
    add("output", type=Path, metavar="OUTPUT", help="compressed if it ends in .gz, .bz2 or .xz")
    add("--binary", action="store_true", help="word2vec's binary form instead of text")
    add("--senses", action="store_true", help="the sense codes instead of the dense vectors")
    add("--replace", action="store_true", help="overwrite OUTPUT if it exists")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from polyseme_server.build.word2vec_export import write_word2vec
    from polyseme_server.methods.metric import Metric
    from polyseme_server.storage.matrix import blocks
    from polyseme_server.vectors.segments.backend import READING_ONCE
    from polyseme_server.vectors.space.stored import open_space

    space = open_space(args.space, READING_ONCE)
    if args.output.resolve().is_relative_to(args.space.resolve()):
        raise UserError(f"{args.output} is inside the space; choose another path")
    if args.senses and not space.model.senses:
        raise Unsupported(f"{args.space} was built with --senses 0, so it has no sense codes")
    space.folder.verify()  # The exported file has no checksum that would show damage later.
    ranks, width = space.ranks(), space.model.sense_count if args.senses else space.width

    def codes(some: np.ndarray) -> np.ndarray:
        dense = np.zeros((len(some), width), np.float32)
        for row, (senses, weights) in zip(dense, space.codes(some)):
            row[senses] = weights
        return dense

    read = codes if args.senses else space.vectors
    words, rows = space.keys(ranks), (read(ranks[block]) for block in blocks(space.size, width))
    respelled = write_word2vec(
        args.output, words, rows, width, binary=args.binary, replace=args.replace
    )
    form = "binary" if args.binary else "text"
    print(f"Wrote {space.size:,} words x {width:,} to {args.output} (word2vec {form})")
    if not args.senses and space.model.metric is not Metric.COSINE:
        advice = f"to build from it, give --metric {space.model.metric}"
        print(f"warning: word2vec does not record the space's metric; {advice}", file=sys.stderr)
    if respelled:
        word, written = map(quoted, respelled[0])
        print(
            f"warning: words respelled, since word2vec holds no spaces or line breaks: "
            f"{len(respelled):,} (first: {word} as {written})",
            file=sys.stderr,
        )
