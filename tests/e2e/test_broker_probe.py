"""The probe recognises each kind of host, played in private namespaces, and names its repair."""

import os
import struct

import pytest
from frames import own_host

OLD_BUBBLEWRAP = """#!/bin/sh
case $1 in
--version) echo bubblewrap 0.6.1 ;;
--help) echo --unshare-user --unshare-pid --unshare-net ;;
*) echo "bwrap: Unknown option --disable-userns" >&2; exit 1 ;;
esac
"""


def failed(report):
    """The one check that failed. All before it passed, and all after it were skipped."""
    results = list(report["checks"].values())
    at = results.index("failed")
    assert results == ["passed"] * at + ["failed"] + ["skipped"] * (len(results) - at - 1)
    return list(report["checks"])[at]


@pytest.fixture
def bwrap(zuno):
    """The launcher of the host that own_host plays."""
    return zuno.root / "host/usr/bin/bwrap"


def test_a_working_host_passes_every_check(broker):
    report = broker.probe()
    assert (report["status"], report["path"], report["uid"]) == ("ready", "/usr/bin/bwrap", 0)
    assert set(report["checks"].values()) == {"passed"}
    assert broker.probe(network=1)["checks"]["network_namespace"] == "skipped"


def test_an_absent_launcher(zuno, brokers, bwrap):
    broker = brokers.start(wrapper=own_host(zuno))
    assert broker.probe()["status"] == "ready"
    bwrap.unlink()
    report = broker.probe()
    assert (report["status"], failed(report)) == ("not_found", "launcher_discovery")
    assert report["error"] == "no trusted system bubblewrap executable was found"
    assert "install bubblewrap" in report["remedies"]
    assert report["error"] in broker.run("true").reason
    assert broker.probe(writable=["/absent"])["status"] == "invalid_policy"


def test_an_old_launcher(zuno, brokers, bwrap):
    broker = brokers.start(wrapper=own_host(zuno))
    bwrap.write_text(OLD_BUBBLEWRAP)
    report = broker.probe()
    assert (report["status"], failed(report)) == ("missing_capability", "launcher_capabilities")
    assert "0.6.1" in report["error"] and "--disable-userns" in report["error"]
    assert "0.8.0" in report["remedies"]


@pytest.mark.parametrize(
    "path, mode",
    [("usr/bin/bwrap", 0o775), ("usr/bin/bwrap", 0o4755), ("usr/bin", 0o757), ("", 0o775)],
)
def test_a_launcher_that_others_could_change_is_never_run(zuno, brokers, bwrap, path, mode):
    broker = brokers.start(wrapper=own_host(zuno))
    bwrap.write_text(f"#!/bin/sh\ntouch {zuno.root}/ran\n")
    (zuno.root / "host" / path).chmod(mode)
    report = broker.probe()
    assert (report["status"], failed(report)) == ("untrusted", "launcher_trust")
    assert f": /{path} " in report["error"]
    assert "untrusted" in broker.run("true").reason
    assert not (zuno.root / "ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can set file capabilities")
def test_a_launcher_with_file_capabilities(zuno, brokers, bwrap):
    broker = brokers.start(wrapper=own_host(zuno))
    os.setxattr(bwrap, "security.capability", struct.pack("<5I", 0x2000000, 1 << 10, 0, 0, 0))
    assert "file capabilities" in broker.probe()["error"]


def test_a_launcher_whose_owner_is_not_mapped(brokers):
    report = brokers.start(wrapper=["unshare", "--user", "--map-user=65534"]).probe()
    assert (report["status"], report["uid"]) == ("untrusted", 65534)
    assert "user namespace" in report["remedies"]


@pytest.mark.parametrize("kind, check", [("user", "namespaces"), ("net", "network_namespace")])
def test_a_container_that_forbids_namespaces(zuno, brokers, kind, check):
    forbid = f'echo 0 > /proc/sys/user/max_{kind}_namespaces && exec "$@"'
    broker = brokers.start(wrapper=own_host(zuno, "sh", "-c", forbid, "sh"))
    report = broker.probe()
    assert (report["status"], failed(report)) == ("deployment", check)
    assert f"user.max_{kind}_namespaces" in report["remedies"]
    assert (broker.probe(network=1)["status"] == "ready") == (kind == "net")


def test_ubuntus_apparmor_restriction(zuno, brokers, bwrap):
    settings = zuno.write("../kernel/apparmor_restrict_unprivileged_userns", "1\n").parent
    broker = brokers.start(wrapper=own_host(zuno, "--bind", settings, "/proc/sys/kernel"))
    bwrap.rename(bwrap.with_name("real"))
    bwrap.write_text('#!/bin/sh\n[ "$1" = --help ] && exec /usr/bin/real --help\n'
                     'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1\n')
    bwrap.chmod(0o755)
    report = broker.probe()
    assert (report["status"], failed(report)) == ("deployment", "namespaces")
    assert "setting up uid map" in report["error"]
    assert "bwrap-userns-restrict" in report["remedies"]


@pytest.mark.parametrize(
    "release, status", [("4.4.0-19041-Microsoft", "wsl1"), ("6.6.3-microsoft-standard", "ready")]
)
def test_wsl(zuno, brokers, release, status):
    options = ["--bind", zuno.write("../release", release), "/proc/sys/kernel/osrelease"]
    report = brokers.start(wrapper=own_host(zuno, *options)).probe()
    assert (report["checks"]["platform"] == "passed") == (status == "ready")
    assert ("WSL2" in report["remedies"]) == (report["status"] == "wsl1") == (status == "wsl1")


def test_an_unsupported_architecture(brokers):
    report = brokers.start(wrapper=["setarch", "linux32"]).probe()
    assert (report["status"], failed(report)) == ("architecture", "platform")


def test_a_failure_that_is_not_the_hosts_is_internal(broker):
    report = broker.probe(hidden=[os.path.realpath("/usr/bin/true")])
    assert (report["status"], failed(report)) == ("internal", "execution_self_test")
