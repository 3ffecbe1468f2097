"""The systemd units, and running as they would have it."""

import configparser
import http.client
import re
import socket
import subprocess

import pytest
from harness import BIN, PASSWORD, PATIENCE, Api, basic
from openapi import SOURCE


def units(zuno, manager):
    """Copies that name the programs under test."""
    return [
        zuno.write(zuno.root / manager / unit.name, unit.read_text().replace("/usr/bin", str(BIN)))
        for unit in (SOURCE / "systemd" / manager).iterdir()
    ]


def setting(zuno, unit, section, name):
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read(SOURCE / "systemd" / unit)
    meanings = {"/usr/bin": BIN, "%h": zuno.home, "%t": zuno.runtime}
    meanings["/run/zuno/%i"] = zuno.root / "instance"
    value = parser[section][name]
    return re.sub("|".join(meanings), lambda found: str(meanings[found[0]]), value)


def activate(zuno, unit, address=None):
    """Listen as the unit's socket would. Return a function that reads the next notification."""
    address = address or setting(zuno, f"{unit}.socket", "Socket", "ListenStream")
    notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notices.bind("")
    notices.settimeout(PATIENCE)
    env = zuno.env | {"ZUNO_SERVER_PASSWORD": PASSWORD}
    env["NOTIFY_SOCKET"] = "@" + notices.getsockname()[1:].decode()
    argv = ["systemd-socket-activate", "-l", address, *(f"-E{k}={v}" for k, v in env.items())]
    argv += setting(zuno, f"{unit}.service", "Service", "ExecStart").split()
    child = subprocess.Popen(argv, cwd=zuno.workspace, env=zuno.env, stderr=subprocess.PIPE)
    zuno.children.append(child)
    assert b"Listening" in child.stderr.readline()
    return lambda: notices.recv(100).decode()


@pytest.mark.parametrize("manager", ["system", "user"])
def test_systemd_finds_no_fault_in_the_units(zuno, manager):
    argv = ["systemd-analyze", "verify", f"--{manager}", "--man=no", *units(zuno, manager)]
    done = subprocess.run(argv, env=zuno.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "zuno" not in done.stderr, done.stderr


def test_the_host_daemon_is_hardened(zuno):
    unit = next(unit for unit in units(zuno, "system") if unit.name == "zunod@.service")
    argv = ["systemd-analyze", "security", "--offline=true", "--threshold=25", unit]
    assert subprocess.run(argv, check=False).returncode == 0


def test_the_user_units_serve_the_client_and_are_never_replaced(zuno):
    broker, daemon = activate(zuno, "user/zuno-broker"), activate(zuno, "user/zunod")
    assert zuno.run("exec", "--", "echo", "activated").stdout == "activated\n"
    assert (broker(), daemon()) == ("READY=1", "READY=1")
    assert zuno.api().get("/api/daemon")["mode"] == "systemd"
    refused = zuno.run("serve", "--port", "0")
    assert refused.returncode == 1 and "systemd" in refused.stderr
    assert zuno.run("daemon", "stop").returncode == 0
    assert daemon() == "STOPPING=1"


def test_the_host_service_runs_confined_commands_only(zuno):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    activate(zuno, "system/zuno-broker@")
    activate(zuno, "system/zunod@", f"127.0.0.1:{port}")
    api = Api(lambda: http.client.HTTPConnection("127.0.0.1", port), basic(PASSWORD))
    assert zuno.session(api).shell("echo confined")["output"].strip() == "confined"
    native = zuno.run("exec", "--sandbox-backend", "native", "--", "touch", "ran")
    assert native.returncode == 125 and "--confined-only" in native.stderr
    assert not (zuno.workspace / "ran").exists()
