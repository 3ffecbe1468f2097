"""Fixtures for the end-to-end tests."""

import contextlib
import signal

import pytest

pytest.register_assert_rewrite("checkpoints", "harness")

from frames import Brokers  # noqa: E402
from harness import temporary_account  # noqa: E402
from hosts import Host  # noqa: E402
from model import Model  # noqa: E402
from stdio_client import Clients  # noqa: E402
from terminal import Terminal  # noqa: E402
from tmux import Tmux  # noqa: E402


def pytest_configure():
    """A shell starts its background jobs with these ignored, and zuno would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def zuno():
    with temporary_account() as account:
        yield account


@pytest.fixture
def model(zuno):
    """A scripted model that `zuno` is configured to use."""
    with Model() as server:
        zuno.configure(model="test/m", provider={"test": server.provider()})
        yield server
        server.shutdown()


@pytest.fixture
def host(zuno):
    return Host(zuno)


@pytest.fixture
def terminal(zuno):
    with contextlib.closing(Terminal(zuno)) as pty:
        yield pty


@pytest.fixture
def brokers(zuno):
    """Starts brokers with no daemon in front of them."""
    with contextlib.closing(Brokers(zuno)) as started:
        yield started


@pytest.fixture
def broker(brokers):
    return brokers.start()


@pytest.fixture
def tmux(zuno):
    with contextlib.closing(Tmux(zuno)) as server:
        yield server


@pytest.fixture
def clients(zuno):
    """Starts clients of `zuno acp` and `zuno mcp serve`."""
    with contextlib.closing(Clients(zuno)) as started:
        yield started
