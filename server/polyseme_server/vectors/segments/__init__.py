"""Segments: each holds some of a space's entries, looks up keys and answers plans."""
