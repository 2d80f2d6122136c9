"""What an actor or a task knows of the node that it runs on."""

import os

import ray

from polyseme_server.compute.parallel import CORES_VARIABLE


def keep_to_own_cores() -> None:
    """Those that the node was given, by `--num-cpus` or a container. Its machine may have more."""
    here = ray.get_runtime_context().get_node_id()
    (cores,) = (node["Resources"]["CPU"] for node in ray.nodes() if node["NodeID"] == here)
    os.environ[CORES_VARIABLE] = str(max(1, int(cores)))
