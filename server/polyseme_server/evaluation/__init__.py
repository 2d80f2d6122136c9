"""A space's quality, measured through a client: recall, word benchmarks, sense discrimination."""
