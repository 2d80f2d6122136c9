"""Facts about writing and words, apart from any space."""
