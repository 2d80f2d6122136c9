"""Which language some texts are in, and what is known of each language."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import Stemmer

from polyseme_server.errors import InvalidRequest, quoted

ENGLISH = "en"
ENGLISH_STOP_WORDS = frozenset(Path(__file__).with_name("stop_words.txt").read_text().split())

# Snowball's and tantivy's name for each ISO 639-1 code.
_NAMES = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "nb": "norwegian", "ne": "nepali", "nl": "dutch", "nn": "norwegian", "no": "norwegian",
    "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
# A word is stemmed as the collection's language if that is written in the word's script, and
# otherwise as the first language here. So a collection can mix scripts.
_LANGUAGES_BY_SCRIPT = {
    "ARABIC": ("ar", "fa", "ur", "ps", "ug"),
    "ARMENIAN": ("hy",),
    "CYRILLIC": ("ru", "sr"),
    "DEVANAGARI": ("hi", "ne", "mr"),
    "GREEK": ("el",),
    "HEBREW": ("he", "yi"),
    "TAMIL": ("ta",),
}
_NOT_LATIN = {
    *(code for codes in _LANGUAGES_BY_SCRIPT.values() for code in codes if code != "sr"),
    *("be", "bg", "bn", "ja", "kk", "km", "ko", "lo", "mk", "my", "th", "uk", "zh"),
}
WITH_STOP_WORDS = {"da", "de", "es", "fi", "fr", "hu", "it", "nl", "no", "pt", "ru", "sv"}
WITH_COMPOUNDS = {"af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv"}

# Stop words that change what the word beside them means.
NEGATIONS = {
    "no", "nor", "nicht", "kein", "keine", "keinen", "ohne", "pas", "sans", "sin", "non", "senza",
    "não", "sem", "niet", "geen", "zonder", "не", "нет", "без", "inte", "ej", "utan", "ingen",
    "ikke", "uten", "ei", "nem",
}  # fmt: skip
PARTICLES = {
    "in", "out", "on", "off", "up", "down", "over", "under", "above", "below", "before", "after",
}  # fmt: skip

SAMPLE_TEXTS = 500
_SAMPLE_CHARACTERS = 200  # of each text
# Names and codes look like any language, so English stays unless another is e^this times as likely.
_LEAST_EVIDENCE = 25


def name(language: str) -> str:
    return _NAMES.get(language, "")


def language_of_script(script: str, language: str) -> str:
    if script == "LATIN":
        return ENGLISH if language in _NOT_LATIN else language
    usual = _LANGUAGES_BY_SCRIPT.get(script, (language,))
    return language if language in usual else usual[0]


def stemmer(language: str) -> Stemmer.Stemmer | None:
    """A new one: threads cannot share it."""
    return Stemmer.Stemmer(name(language), 0) if name(language) in Stemmer.algorithms() else None


def checked(given: str) -> str:
    """The code for `de`, `de-CH` or `German`."""
    import py3langid

    code = given.strip().lower().replace("_", "-").partition("-")[0]
    code = next((each for each, known in _NAMES.items() if known == code), code)
    if code not in _NAMES and code not in dict(py3langid.rank("")):
        raise InvalidRequest("language", f"{quoted(given)} is no ISO 639-1 code, such as de or th")
    return code


def recognise(texts: Iterable[str]) -> str:
    sample = "\n".join(text[:_SAMPLE_CHARACTERS].lower() for text in texts)
    if not sample or _is_plainly_english(sample):
        return ENGLISH
    import py3langid

    likelihoods: dict[str, float] = dict(py3langid.rank(sample))
    # Three-letter codes are dialects, which their standard language's stemmer serves better.
    best = max((code for code in likelihoods if len(code) == 2), key=likelihoods.__getitem__)
    return best if likelihoods[best] - likelihoods[ENGLISH] > _LEAST_EVIDENCE else ENGLISH


def _is_plainly_english(sample: str) -> bool:
    """By its ten commonest words. That spares the half second in which py3langid loads."""
    commonest = Counter(filter(str.isalpha, sample.split())).most_common(10)
    stop_words = sum(word in ENGLISH_STOP_WORDS for word, _ in commonest)
    return stop_words >= 8 and len(sample.encode(errors="replace")) < 1.05 * len(sample)
