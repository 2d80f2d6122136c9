import asyncio
import inspect
import itertools

import pytest

from polyseme import Client
from support import serving

_numbers = itertools.count()


def pytest_pyfunc_call(pyfuncitem):
    """Half of LangChain's suite is asynchronous."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH", "LANGCHAIN"):
        monkeypatch.setenv(f"{name}_TRACING", "false")
        monkeypatch.setenv(f"{name}_TRACING_V2", "false")


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    with serving(data=tmp_path_factory.mktemp("frameworks")) as client:
        yield client.address


@pytest.fixture
def client(address):
    """Of a space that does not exist yet."""
    with Client(address, space=f"notes-{next(_numbers)}") as client:
        yield client
