"""The experiments of the two papers behind Polyseme. docs/papers.md shows the results."""
