"""Serving shards in Ray's actors, and building them in its tasks."""

from collections.abc import Callable, Sequence

import ray
from ray.exceptions import RayError, RayTaskError

from polyseme_server.cluster.actors import RemoteShards
from polyseme_server.cluster.node import keep_to_own_cores
from polyseme_server.errors import StoreError, UserError
from polyseme_server.progress import progress
from polyseme_server.storage.files import Checkpoint
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.segments.backend import Backend, Result
from polyseme_server.vectors.segments.shards import ShardSet

_POLL_SECONDS = 0.1


class RayBackend(Backend):
    def __init__(self, address: str, call_seconds: float) -> None:
        self.address = address
        self._call_seconds = call_seconds

    def shards(self, folder: Folder) -> ShardSet:
        return RemoteShards(folder, self._call_seconds)

    def run(
        self, jobs: Sequence[Callable[[Checkpoint], Result]], checkpoint: Checkpoint
    ) -> list[Result]:
        # A job keeps all its node's cores busy for most of its time, so two to a node are enough.
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cores = min((node["CPU"] for node in nodes if "CPU" in node), default=0)
        if not cores:
            raise UserError(f"the Ray cluster at {self.address} has no node with a CPU")
        task = _run.options(num_cpus=cores // 2 or 0.5, scheduling_strategy="SPREAD")
        running = started = [task.remote(job) for job in jobs]
        try:
            with progress("Writing shards", len(jobs), " shards") as bar:
                while running:
                    checkpoint()
                    done, running = ray.wait(running, timeout=_POLL_SECONDS)
                    bar.update(len(ray.get(done)))
            return ray.get(started)
        except RayTaskError as error:
            if isinstance(error.cause, FileNotFoundError | StoreError):
                hint = "every node needs the space's folder, at the same path"
                raise StoreError(f"on a node, {error.cause}; {hint}") from None
            raise error.cause from error
        except RayError as error:
            raise UserError(f"Ray could not write a shard: {error}") from error
        finally:
            for each in running:
                ray.cancel(each, force=True)


@ray.remote(max_calls=1)  # Its process ends with it, and leaves the memory to the actors.
def _run(job: Callable[[Checkpoint], Result]) -> Result:
    keep_to_own_cores()
    return job(lambda: None)
