"""What a space's manifest says of the whole space."""

from dataclasses import dataclass

from polyseme_server.storage.keys import KeyKind


@dataclass(frozen=True)
class SpaceInfo:
    build: str  # names the build or the creation. Compaction keeps it.
    keys: KeyKind
    sorted_by_spelling: bool  # Most sources put frequent words first; Numberbatch does not.
    precision: str
    usual_length: float
    next_rank: int
    compacted_writes: int = 0  # How many writes are part of the data. The log has the later ones.
    is_empty: bool = False  # A segment needs a row, so the data is one placeholder.
    is_self_training: bool = False  # It was created empty, so compaction learns its scale anew.
    takes_entries: bool = True  # One created without dimensions holds only collections.
    first_build: str = ""  # that gave the entries their ranks, if `build` did not
