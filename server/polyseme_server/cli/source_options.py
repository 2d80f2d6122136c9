"""The options that say how to read a source of vectors."""

import argparse
from pathlib import Path

from polyseme_server.cli.arguments import or_default, whole_number
from polyseme_server.formats import FORMATS


def add_source_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the source").add_argument
    add(
        "--limit",
        type=or_default("all", whole_number(1)),
        metavar="N",
        help="keep only the first N words, or all",
    )
    add("--format", choices=FORMATS, help="default: told from the content")
    add("--member", metavar="NAME", help="the file to read in a zip that holds several")
    add("--encoding", type=_encoding, help="of text and words (default: utf-8)")
    add("--prefix", help="keep the words with this prefix, such as /c/en/, and strip it")
    add("--words", type=Path, metavar="FILE", help="the words of a bare matrix, one a row")
    add("--key-column", metavar="NAME", help="the column of a table that holds the words")
    add("--vector-column", metavar="NAME", help="a table's column of vectors, or 'x,y' or 'd*'")
    add("--tensor", metavar="NAME", help="the matrix to read in safetensors or a projector config")
    add("--trust-pickle", action="store_true", help="load a gensim pickle, which can run any code")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"unknown text encoding {name!r}") from None
    return name
