"""Write the starter space's data files into the package.

    python scripts/make_starter.py SOURCE [--atoms-only]

SOURCE holds the vectors of spaCy's en_core_web_lg 3.8.0, in any form that `polyseme build` reads.
Installs keep the starter that they built, unless polyseme_server.starter lists it as outdated.
"""

import argparse
import json

import numpy as np

from polyseme_server.language.obscenity import is_obscene
from polyseme_server.methods.sparse_coding import default_atom_count, encode, learn_model, unit
from polyseme_server.readers import ReadOptions, ReadReport, read_vectors
from polyseme_server.starter import DATA, read_starter

FREQUENT = 40_000
PORNOGRAPHIC = [
    "porn",
    "xxx",
    "milf",
    "blowjob",
    "horny",
    "slut",
    "nude",
    "tits",
    "cumshot",
    "pussy",
]
# Harmless elsewhere, so not listed as obscene. These vectors know them mostly from pornographic
# pages and spam, and together they make senses that ordinary words share. Model-labelled.
SPAM = """
    bbs cp kiddy lola ls nn preteen underage underaged virgins ukranian schoolgirl
    csm prepubescent pubescent sven vlad =[
    circumcised coc donger flaccid peen uncircumcised weenie weiner wiener
    cbt doms fem flogging mistress otk submissive enema chastity gagged smother castration
    backroom ggg hetero snowballing vod vore pov
    fingered manhood moaned pleasuring thrusting thrusts toyed throbbing stroking erect milked
    escort escorts fwb wifes erectile viagra jameson lupe tera
"""
# Ordinary words can still add up to a sexual sense. The strongest atom of each of these goes.
# Other vectors give other atoms, so read the labels again after any change.
SEXUAL_SENSES = [
    "vibrating pleasurable stimulation arousing lube",
    "depraved kinks deviant naughty perverse",
    "nylon extreme bizarre sloppy secretary",
    "whipping humiliating humiliation whips torture",
    "nsa singles dating cpl discreet",
]
TAINTED = 0.35  # The cosine to their direction from which it rules a word's neighbors.


def write_vectors(source: str) -> None:
    """The most frequent words that are not obscene or spam, and those of the papers' word sets."""
    word_sets = json.loads((DATA / "word_sets.json").read_text(encoding="utf-8"))
    needed = {word.lower() for words in word_sets.values() for word in words}
    words, rows, pornographic, spam = [], [], [], set(SPAM.split())
    for batch in read_vectors(source, ReadOptions(), ReadReport()):
        for word, row in zip(batch.words, batch.rows):
            if word in PORNOGRAPHIC:
                pornographic.append(row.copy())
            if (
                len(words) < FREQUENT and not is_obscene(word) and word not in spam
            ) or word in needed:
                words.append(word)
                rows.append(row.copy())
    rows = cleaned(np.array(rows), np.array(pornographic))
    steps = np.abs(rows).max(axis=1) / np.float32(127)
    np.savez_compressed(
        DATA / "vectors.npz",
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        codes=np.rint(rows / steps[:, None]).astype(np.int8),
        steps=steps,
    )


def cleaned(rows: np.ndarray, pornographic: np.ndarray) -> np.ndarray:
    """Without what pornographic pages gave to words such as teen, which made them all alike."""
    mean = rows.mean(axis=0)
    direction = unit(unit(pornographic - mean).mean(axis=0))
    is_tainted = unit(rows - mean) @ direction > TAINTED
    return rows - np.outer((rows - mean) @ direction * is_tainted, direction)


def write_atoms() -> None:
    """Learning them takes longer than a first start should."""
    starter = read_starter()
    model = learn_model(starter.rows, default_atom_count(*starter.rows.shape))
    labels = [[starter.words.index(word) for word in each.split()] for each in SEXUAL_SENSES]
    dropped = [encode(model, starter.rows[rows]).sum(axis=0).argmax() for rows in labels]
    np.save(DATA / "atoms.npy", np.delete(model.atoms, dropped, axis=0).astype(np.float16))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--atoms-only", action="store_true")
    args = parser.parse_args()
    if not args.atoms_only:
        write_vectors(args.source)
    write_atoms()
