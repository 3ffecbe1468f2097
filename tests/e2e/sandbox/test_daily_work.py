"""The table of tests/bench/daily_work.py: ordinary jobs work, and escapes are held."""

import shlex
import sys
from pathlib import Path

import pytest
from harness import PATIENCE, ZUNO

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))

import daily_work  # noqa: E402

DEFAULTS = [ZUNO, "exec", "--"]
LOOPBACK = ["env", 'ZUNO_CONFIG_CONTENT={"sandbox": {"loopback": true}}', *DEFAULTS]
CHECKS = {check.name: check for check in daily_work.CHECKS}
# What the private loopback could change.
SOCKET_CHECKS = [name for name in CHECKS if name.startswith(("host-", "own-"))]


@pytest.fixture(autouse=True)
def system_tools(zuno, monkeypatch):
    monkeypatch.setenv("PATH", zuno.env["PATH"])


def evaluate(zuno, name, prefix):
    stop = shlex.join([ZUNO, "daemon", "stop"])
    return daily_work.evaluate(CHECKS[name], prefix, zuno.root, PATIENCE, stop)


def test_the_table_is_whole():
    tables = [check.table for check in CHECKS.values()]
    assert (tables.count("works"), tables.count("holds")) == (29, 14)


@pytest.mark.parametrize("name", CHECKS)
def test_on_defaults(zuno, name):
    result = evaluate(zuno, name, DEFAULTS)
    expected = ["FAIL"] if name == "own-tcp-server" else ["pass", "held"]
    assert result.verdict in expected, result.detail


@pytest.mark.parametrize("name", SOCKET_CHECKS)
def test_with_loopback(zuno, name):
    result = evaluate(zuno, name, LOOPBACK)
    assert result.verdict in ("pass", "held"), result.detail
