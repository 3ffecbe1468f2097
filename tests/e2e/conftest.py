"""Fixtures for the end-to-end tests."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from frames import Brokers  # noqa: E402
from harness import Account  # noqa: E402
from model import Model  # noqa: E402
from stdio_client import Clients  # noqa: E402
from terminal import Terminal  # noqa: E402
from tmux import Tmux  # noqa: E402

PRIVATE_PLACES = (Path("/tmp"), Path("/var/tmp"))


def scratch_parent():
    """A place that sandboxes see as they see a real home: outside the temporary directories."""
    home = Path.home().resolve()
    usable = home.is_dir() and not any(home.is_relative_to(place) for place in PRIVATE_PLACES)
    return home if usable else "/var/tmp"


@pytest.fixture
def zuno():
    root = Path(tempfile.mkdtemp(prefix=".zt", dir=scratch_parent()))
    account = Account(root)
    yield account
    try:
        account.close()
    finally:
        subprocess.run(["chmod", "-Rf", "u+rwX", root], check=False)
        subprocess.run(["rm", "-rf", root], check=True)


@pytest.fixture
def model(zuno):
    """A scripted model that `zuno` is configured to use."""
    with Model() as server:
        zuno.configure(model="test/m", provider={"test": server.provider()})
        yield server
        server.shutdown()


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
