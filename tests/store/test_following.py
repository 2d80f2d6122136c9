"""Which version a call gets while a replaced space is being opened."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

import polyseme
from polyseme_server.vectors.space.follower import Follower
from production.harness import Code, eventually, flip_byte, refusal
from support import clustered, make_space


def test_one_call_waits_for_the_version_that_an_inspection_opens(tmp_path):
    path = make_space(tmp_path / "space", ["a", "b"], np.eye(2), senses=0)
    opening, may_finish = threading.Event(), threading.Event()

    def prepare(space):
        opening.set()
        assert may_finish.wait(60)

    may_finish.set()
    follower = Follower(path, prepare)
    old = follower.space().version
    opening.clear()
    may_finish.clear()
    make_space(path, ["a", "b", "c"], np.eye(3), senses=0, replace=True)
    with ThreadPoolExecutor(3) as pool:
        pool.submit(follower.inspect)
        assert opening.wait(60)
        calls = as_completed([pool.submit(follower.space) for _ in range(2)], 60)
        first = next(calls).result().version
        may_finish.set()
        assert first == old != next(calls).result().version


def test_a_write_is_told_to_wait_while_the_newer_version_does_not_open(tmp_path):
    path = make_space(tmp_path / "space", *clustered(50, 8), senses=0)
    with polyseme.open(path) as space:
        make_space(path, *clustered(60, 8), senses=0, replace=True)
        (vectors,) = path.glob("data-*/vectors.npy")
        flip_byte(vectors, 500)
        assert refusal(space.delete, ["w1"]).code == Code.ABORTED
        flip_byte(vectors, 500)
        eventually(lambda: len(space.words()) == 60)
        assert space.delete(["w1"]) == 1
