"""SentiWordNet 3.0 (Baccianella, Esuli and Sebastiani; CC BY-SA 3.0)."""

from collections import defaultdict
from pathlib import Path

from polyseme_server.errors import SourceError
from polyseme_server.readers import open_lines


def read_polarities(path: Path) -> dict[str, float]:
    """Each word's positive score less its negative one, summed over its senses as in the paper."""
    polarities: dict[str, float] = defaultdict(float)
    with open_lines(path) as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            try:
                _, _, positive, negative, terms, *_ = line.split("\t")
                polarity = float(positive) - float(negative)
            except ValueError:
                raise SourceError(
                    f"line {number}: expected SentiWordNet's tab-separated columns: "
                    "POS, ID, PosScore, NegScore, SynsetTerms"
                ) from None
            for term in terms.split():
                polarities[term.partition("#")[0]] += polarity
        if not polarities:
            raise SourceError("the file holds no senses")
    return dict(polarities)
