"""An English word's part of speech and inflection, as a Penn Treebank tag."""

from collections.abc import Callable, Container

from polyseme_server.language.dictionary import TAGS_OF_CLASS, dictionary
from polyseme_server.language.function_words import is_function_word
from polyseme_server.language.sentences import Slot

NAME = "NNP"

_ENDINGS = {
    "NNS": "s",
    "VBZ": "s",
    "VBG": "ing",
    "VBD": "ed",
    "VBN": "ed",
    "JJR": "er",
    "JJS": "est",
    "RB": "ly",
}
_UNLISTED = 0.01  # How far the model is believed against the dictionary, or the word's ending.
_CAPITAL = 20  # The model cannot see capitals. One inside a sentence makes a name so much likelier.


def tag_of(slot: Slot, chances: dict[str, float], is_plural: Callable[[str], bool]) -> str:
    """From the model's chances and the tags that the word can have. "" for a function word.

    `is_plural` is asked of a word in -s that the dictionary lacks.
    """
    word, chances = slot.plain, dict(chances)
    if "'" in word and is_function_word(word):  # The model tags only the "do" of "don't".
        return ""
    if not slot.has_capitals:
        chances["NN"] += chances.pop(NAME)
    elif not (slot.starts_sentence or (slot.before + slot.after).istitle() or slot.word.isupper()):
        chances[NAME] *= _CAPITAL
    possible = {NAME, *dictionary().readings(word)}
    if is_function_word(word) or not word[0].isalpha():
        possible.add("")
    elif word not in dictionary():  # The model tells its class, and its ending tells the rest.
        ending = word if not word.endswith("s") or is_plural(word) else ""
        for base, *others in TAGS_OF_CLASS.values():
            fitting = [tag for tag in others if tag in _ENDINGS and ending.endswith(_ENDINGS[tag])]
            tag = max(fitting, key=chances.__getitem__, default=base)
            chances[tag] = sum(chances[each] for each in (base, *others))
            possible.add(tag)
    doubt = 0 if "-" in word else _UNLISTED  # The model tags only the "well" of "well-known".
    return max(chances, key=lambda tag: chances[tag] * (1 if tag in possible else doubt))


def could_have_tag(word: str, tag: str, other_words: Container[str]) -> bool:
    """By its ending, for a word that the dictionary lacks.

    "pods" is no base form if "pod" is among the other words, but "redis" may be one.
    """
    if tag in _ENDINGS:
        return word.endswith(_ENDINGS[tag])
    if word.endswith("s") and word[:-1] in other_words:
        return False
    return not (tag == "VB" and word.endswith(("ing", "ed")))
