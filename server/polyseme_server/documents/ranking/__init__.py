"""A query → documents in order: retrieve, fuse, re-rank. See docs/search-reference.md."""
