"""How a collection is kept: a log of its documents, and indexes that derive from the log."""
