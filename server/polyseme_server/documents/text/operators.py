"""A query's operators: "a phrase" must be there, and a -word or a -"phrase" must not."""

from typing import NamedTuple

import regex

from polyseme_server.documents.text.segments import UNSPACED, Span

_SPACED = rf"[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]"  # in a word that spaces set apart
_DOUBLE = '"“”„‟＂'  # Keyboards and languages pair these in every way.
_PHRASE = (
    # A mark that touches the word before it opens nothing: 5" x 7". Nor does that of 5 " x 7 ".
    rf"(?<!{_SPACED})(?!(?<=\d\s).\s)[{_DOUBLE}][^{_DOUBLE}]*+(?!(?<=\s).{_SPACED})[{_DOUBLE}]"
    r"|«[^«»]*+»|»(?!\s)[^«»]*+[«»]|‹[^‹›]*+›|「[^「」]*+」|『[^『』]*+』|｢[^｢｣]*+｣"
)
# Neither a number, nor a command's switch (-l, --all), nor a word between two dashes.
_WORD = r"(?![a-zA-Z](?![\w+#'’.&/-]))[.#@]?\p{L}\S*+(?<!-)"
_OPERATOR = regex.compile(rf"(?<!\S)-(?<excluded>{_PHRASE}|{_WORD})|(?<phrase>{_PHRASE})", regex.V1)


class Operators(NamedTuple):
    """A query, taken apart."""

    text: str  # with spaces in place of what it excludes
    phrases: tuple[Span, ...] = ()  # in that text, with their marks
    excluded: tuple[str, ...] = ()


def read_operators(query: str) -> Operators:
    """Whatever is not clearly an operator is plain text, so no query is an error."""
    found = list(_OPERATOR.finditer(query))
    text = _OPERATOR.sub(lambda match: match["phrase"] or " " * len(match[0]), query)
    phrases = tuple(match.span() for match in found if match["phrase"])
    return Operators(text, phrases, tuple(m["excluded"] for m in found if m["excluded"]))
