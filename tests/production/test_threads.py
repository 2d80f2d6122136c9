"""The threads that answer calls."""

import threading
from queue import SimpleQueue

from polyseme_server.serving.threads import CallThreads


def test_a_call_waits_for_a_thread_if_the_system_allows_no_more(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    threads, release, done = CallThreads(lambda: None), threading.Event(), SimpleQueue()
    threads.submit(release.wait, 60)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        for number in range(3):
            threads.submit(done.put, number)
    assert done.empty()
    release.set()
    assert [done.get(timeout=60) for _ in range(3)] == [0, 1, 2]
