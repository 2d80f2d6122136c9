"""A query → documents in order: retrieve, fuse, re-rank. docs/search.md has the formula."""
