"""The spellings under which a word is found: in another case, unaccented, or without its tag."""

import regex

from polyseme_server.language.accents import unaccented
from polyseme_server.language.unicode import normalize

SAME_CASE_FORMS = 3  # the first of `asked_forms`

# A part of speech after a word: sense2vec's after a bar, or else one of Universal Dependencies,
# the Penn Treebank or Mystem. Any capitals would not do, because of names such as Washington_DC.
_TAG = regex.compile(
    r"""(?r)(?<=.)(?: \|[A-Z][A-Z_]{0,20}
    | [_/](?: NOUN|VERB|ADJ|ADV|PROPN|NUM|PRON|DET|ADP|AUX|[CS]?CONJ|PART|INTJ|SYM|PUNCT|X
            | NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]? )
    | (?<=\p{Cyrillic})_(?: [SAV]|ANUM|APRO|SPRO|ADVPRO|PR|COM|UNKN )
    )""",
    regex.VERBOSE,
)
# Stored forms begin with these, so that a looser one never passes for a closer one.
_UNTAGGED, _LOOSEST = "\x01", "\x02"


def fold(word: str) -> str:
    """The form that spellings share when they differ in normalisation, case or word joints."""
    word = normalize("NFKC", word).casefold().replace("’", "'")
    return "_".join(word.split())


def untagged(key: str) -> str:
    """`duck` for `duck|NOUN`, and `нью_йорк` for `нью::йорк_PROPN`. Other keys stay as they are."""
    tag = key[-1:].isupper() and _TAG.match(key)
    return key[: tag.start()].replace("::", "_") if tag else key


def asked_forms(word: str) -> list[str]:
    """The spellings to try, from the closest to the loosest."""
    composed, folded = normalize("NFC", word), fold(word)
    joined, plain = "_".join(composed.split()), unaccented(folded)
    closer = [word, composed, joined, folded, folded.replace("_", "-")]
    return [*closer, _UNTAGGED + joined, plain, _LOOSEST + plain]


def stored_forms(key: str) -> list[str]:
    """Those of `asked_forms` that lead to the key, besides itself."""
    folded, bare = fold(key), untagged(key)
    forms = [] if folded == key else [folded]
    if bare != key:
        forms += [_UNTAGGED + bare, _LOOSEST + unaccented(fold(bare))]
    elif (plain := unaccented(folded)) != folded:
        forms.append(_LOOSEST + plain)
    return forms
