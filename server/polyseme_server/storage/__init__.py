"""A space on disk: its manifest, its arrays, and atomic publishing."""
