"""The sentences that the built-in model learns from, each word tagged with its part of speech.

    python scripts/english/corpus.py NLTK_CORPORA SPACY_MODEL WORK_DIR

NLTK_CORPORA is the `corpora` folder of NLTK's data. Three of its corpora are read:
FrameNet 1.7's example sentences (CC BY 3.0), Open English WordNet 2021's (CC BY 4.0), and the State
of the Union addresses (public domain). SPACY_MODEL is en_core_web_lg 3.8 (MIT), which tags them.
"""

import html
import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import spacy

MOST_WORDS = 2_900_000
# A sentence with a corpID is from FrameNet's full texts. They include MASC, from which CoInCo, the
# test of substitutes, is drawn.
EXAMPLE = re.compile(r"<sentence(?![^>]*corpID)[^>]*>\s*<text>(.*?)</text>")


def framenet(corpora: Path) -> Iterator[str]:
    for file in sorted((corpora / "framenet_v17/lu").glob("*.xml")):
        for text in EXAMPLE.findall(file.read_text(encoding="utf-8")):
            text = re.sub(r"``|''|` ", '"', html.unescape(text))
            yield re.sub(r" (n't|'s|'re|'ve|'ll|'d|'m|[.,;:?!])(?= |$)", r"\1", text).strip()


def wordnet(corpora: Path) -> Iterator[str]:
    for file in sorted((corpora / "wordnet2021").glob("data.*")):
        yield from re.findall(r'"([^"\n]+)"', file.read_text(encoding="utf-8"))


def addresses(corpora: Path) -> Iterator[str]:
    for file in sorted((corpora / "state_union").glob("*.txt")):
        yield from re.split(r"(?<=[a-z][.?!]) +|\n", file.read_text(encoding="latin-1"))


def main(corpora: Path, tagger: Path, work: Path) -> None:
    sentences = {*framenet(corpora), *wordnet(corpora), *addresses(corpora)}
    sentences = sorted(text for text in sentences if 3 <= len(text.split()) <= 32)
    random.Random(0).shuffle(sentences)
    words = 0
    work.mkdir(exist_ok=True)
    with (work / "corpus.jsonl").open("w", encoding="utf-8") as file:
        for tagged in spacy.load(tagger, enable=["tok2vec", "tagger"]).pipe(sentences):
            tags = {token.idx: token.tag_ for token in tagged}
            print(json.dumps({"text": tagged.text, "tags": tags}), file=file)
            words += len(tagged)
            if words > MOST_WORDS:
                break
    print(f"{words:,} words")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
