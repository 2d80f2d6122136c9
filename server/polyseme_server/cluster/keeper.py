"""The owner of a server's actors, which its workers share.

Ray ends an actor with its owner. The keeper belongs to the server's first process, so the actors
outlive a worker, and none outlives the server.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.util import placement_group, remove_placement_group
from ray.util.scheduling_strategies import (
    NodeAffinitySchedulingStrategy,
    PlacementGroupSchedulingStrategy,
)

from polyseme_server.cluster.replica import Replica
from polyseme_server.errors import UserError
from polyseme_server.options import option
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.publish import holding_version

KEEPER = "keeper"

_LEASE_SECONDS = 15
_IDLE_ACTOR_BYTES = 256 << 20
_CALLS_AT_ONCE = 8  # FAISS and our kernels release the GIL.

_ReplicaActor = ray.remote(
    num_cpus=0,
    memory=_IDLE_ACTOR_BYTES,
    max_restarts=-1,
    max_concurrency=_CALLS_AT_ONCE,
    concurrency_groups={"state": 1},
    enable_task_events=False,  # Ray would report every call to its head.
)(Replica)


@dataclass
class _Lease:
    folder: Folder
    renewed: float = 0
    held: ExitStack = field(default_factory=ExitStack)
    actors: list[list[Any]] = field(default_factory=list)  # by shard

    def is_over(self) -> bool:
        return time.monotonic() > self.renewed + _LEASE_SECONDS and not self.folder.is_current()


class _Keeper:
    def __init__(self, replicas: int) -> None:
        self._replicas = replicas
        self._leases: dict[str, _Lease] = {}  # by the directory of a version
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_retiring, daemon=True).start()

    def actors(self, folder: Folder) -> list[list[Any]]:
        """Each shard's replicas. Those of a replaced version live while their lease is renewed."""
        with self._lock:
            if (directory := str(folder.directory)) not in self._leases:
                self._leases[directory] = self._start(folder)
            self._leases[directory].renewed = time.monotonic()
            return self._leases[directory].actors

    def renew(self, directory: str) -> bool:
        """False if the actors are gone."""
        with self._lock:
            if lease := self._leases.get(directory):
                lease.renewed = time.monotonic()
            return lease is not None

    def _start(self, folder: Folder) -> _Lease:
        # While a node is away, a new version starts with fewer replicas, and not never.
        lease, replicas = _Lease(folder), min(self._replicas, _node_count() or 1)
        lease.held.enter_context(holding_version(folder.directory))
        for shard in map(folder.shard, range(folder.shard_count())):
            # Half of its files, so that the next version can be placed beside it. The trace of a
            # CPU keeps it off a head that was started with none.
            room = {"memory": _IDLE_ACTOR_BYTES + shard.bytes // 2, "CPU": 0.001}
            group = placement_group([room] * replicas, "STRICT_SPREAD")
            lease.held.callback(remove_placement_group, group)  # and with it, its actors
            places = (PlacementGroupSchedulingStrategy(group, at) for at in range(replicas))
            lease.actors.append(
                [_ReplicaActor.options(scheduling_strategy=place).remote(shard) for place in places]
            )
        return lease

    def _keep_retiring(self) -> None:
        while True:
            time.sleep(1)
            with self._lock:
                over = [directory for directory, lease in self._leases.items() if lease.is_over()]
                retired = list(map(self._leases.pop, over))
            for lease in retired:  # Clearing its files takes long, and must not hold up renewals.
                lease.held.close()


@contextmanager
def keeping_actors(replicas: int) -> Iterator[None]:
    """For as long as the server runs."""
    try:
        if (nodes := _node_count()) < replicas:
            raise UserError(
                f"{option('replicas')} {replicas} needs as many Ray nodes with a CPU; "
                f"the cluster has {nodes}"
            )
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        keeper = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Keeper)
        handle = keeper.options(name=KEEPER, scheduling_strategy=here).remote(replicas)
        yield
        del handle  # Ray ends an actor that has none.
    finally:
        ray.shutdown()


def _node_count() -> int:
    return sum(node["Alive"] and "CPU" in node["Resources"] for node in ray.nodes())
