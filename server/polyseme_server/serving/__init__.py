"""How calls are served: ports, keys, turns, workers and metrics."""
