"""A source of vectors → a space on disk."""
