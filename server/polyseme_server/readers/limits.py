"""Sizes past which a source is refused. docs/formats.md states them."""

from polyseme_server.errors import SourceError

MAX_WORDS = 1_000_000_000
MAX_DIMENSIONS = 65_536
MAX_WORD_BYTES = 65_535
MAX_LINE_BYTES = 4 << 20  # The widest row fits, with every number at full double precision.
MAX_RECORD_LENGTH = 32 << 20  # characters
MAX_JSON_BYTES = 1 << 30  # of one object that holds all the records
MAX_SHEET_CELLS = 50_000_000
MAX_SPARSE_BYTES = 16 << 30  # A few pairs can stand for a wide row, which is stored in full.
MAX_HEADER_LINES = 100  # Titles and comments above the first row.
MAX_REPEATS_PER_WORD = 100_000  # On average. Only filler repeats so often.

# Dense vectors shrink to a third or so, and text that is nearly all zeros to a hundredth.
MAX_EXPANSION_RATIO = 500
EXPANSION_ALLOWANCE = 8 << 20  # Up to this size, any ratio is harmless.
MAX_EXPANDED_BYTES = 256 << 30


def check_shape(words: int, dimensions: int, claim: str) -> None:
    """Refuse a stated shape before anything is allocated for it."""
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise SourceError(f"{claim} {dimensions} dimensions; the limit is 1 to {MAX_DIMENSIONS:,}")
    if not 0 <= words <= MAX_WORDS:
        raise SourceError(f"{claim} {words} words; the limit is {MAX_WORDS:,}")


def line_too_long(number: int, longest: int = MAX_LINE_BYTES) -> SourceError:
    return SourceError(f"line {number}: longer than the limit of {longest / 2**20:g} MiB")
