"""`polyseme train`."""

import argparse
import time
from pathlib import Path

from polyseme_server.cli.build import report_build
from polyseme_server.cli.output import print_note


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "train",
        help="learn word vectors from a corpus, and make a space of them",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("corpus", metavar="CORPUS", type=Path, help="a text file, or whatever `index` reads")
    add("space", metavar="SPACE_DIR", type=Path, help="the folder to create; it names the space")
    for name, meaning in {
        "--dimensions": "of a vector (default: 100)",
        "--epochs": "passes over the corpus (default: 5, and up to 20 for a small one)",
        "--window": "words on each side that are a word's context (default: 5)",
        "--min-count": "leave out words that occur fewer times (default: 5)",
        "--seed": "for the vectors and the senses (default: 0)",
    }.items():
        add(name, type=int, metavar="N", help=meaning)
    add("--no-phrases", dest="phrases", action="store_false", help="learn single words only")
    add(
        "--text-field",
        action="append",
        metavar="FIELD",
        help="holds a record's text; give it again for another (default: text)",
    )
    add("--encoding", help="of the files (default: utf-8)")
    add("--replace", action="store_true", help="overwrite the space that is there")
    add("--discard-writes", action="store_true", help="even if it was written to through the API")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from polyseme_server.training.word2vec import train_space

    started = time.monotonic()
    options = {k: v for k, v in vars(args).items() if k not in ("corpus", "space", "run")}
    info = train_space(args.corpus, args.space, options, lambda w: print_note(f"warning: {w}"))
    facts = info["settings"]["reading"].items()
    report_build(args.space, info, [(k.replace("_", " "), f"{v:,}") for k, v in facts], started)
