"""The probe's checks name the very step that fails. test_sandbox_hosts.py has the repairs."""

import os
import struct

import pytest


def failed(report):
    """The one check that failed. All before it passed, and all after it were skipped."""
    results = list(report["checks"].values())
    at = results.index("failed")
    assert results == ["passed"] * at + ["failed"] + ["skipped"] * (len(results) - at - 1)
    return list(report["checks"])[at]


def test_a_probe_leaves_commands_every_core(broker):
    assert broker.probe()["status"] == "ready"
    assert broker.output("nproc") == str(len(os.sched_getaffinity(0)))


def test_a_working_host_passes_every_check(broker):
    report = broker.probe()
    assert (report["status"], report["path"], report["uid"]) == ("ready", "/usr/bin/bwrap", 0)
    assert set(report["checks"].values()) == {"passed"}
    assert broker.probe(network=1)["checks"]["network_namespace"] == "skipped"


def test_a_working_host_is_proved_with_one_run_and_one_for_the_user_namespace(zuno, host, brokers):
    host.replace_launcher(f'for last; do :; done; echo $last >> {zuno.root}/runs\n'
                          'exec /real-bin/bwrap "$@"')
    broker = brokers.start(wrapper=host.wrapper())
    for _ in range(2):
        assert broker.probe(caches=[zuno.config_dir])["status"] == "ready"
    assert (zuno.root / "runs").read_text().split() == ["holder", "init", "init"]


def test_a_bad_policy_is_reported_before_an_absent_launcher(host, brokers):
    host.launcher.unlink()
    broker = brokers.start(wrapper=host.wrapper())
    assert failed(broker.probe()) == "launcher_discovery"
    assert failed(broker.probe(writable=["/absent"])) == "policy"


def test_a_launcher_that_loses_trust_is_not_run_again(zuno, host, brokers):
    broker = brokers.start(wrapper=host.wrapper())
    assert broker.probe()["status"] == "ready"
    host.launcher.unlink()
    host.replace_launcher(f"touch {zuno.root}/ran")
    host.launcher.chmod(0o755)
    host.bin.chmod(0o775)
    assert "/usr/bin is group- or world-writable" in broker.run("true").reason
    assert failed(broker.probe()) == "launcher_trust"
    assert not (zuno.root / "ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can set file capabilities")
def test_file_capabilities_are_untrusted(host, brokers):
    bind_service = struct.pack("<5I", 0x2000000, 1 << 10, 0, 0, 0)
    os.setxattr(host.launcher, "security.capability", bind_service)
    assert "file capabilities" in brokers.start(wrapper=host.wrapper()).probe()["error"]


@pytest.mark.parametrize("kind, check", [("user", "namespaces"), ("net", "network_namespace")])
def test_the_forbidden_namespace_is_named(host, brokers, kind, check):
    host.prefix = ["sh", "-c", f'echo 0 > /proc/sys/user/max_{kind}_namespaces && exec "$@"', "sh"]
    broker = brokers.start(wrapper=host.wrapper())
    report = broker.probe()
    assert (report["status"], failed(report)) == ("deployment", check)
    assert f"user.max_{kind}_namespaces" in report["remedies"]
    assert (broker.probe(network=1)["status"] == "ready") == (kind == "net")


def test_a_masked_proc_is_a_matter_of_deployment(host, brokers):
    # One whole procfs anywhere, such as a chroot's, would satisfy the kernel.
    with open("/proc/mounts") as mounts:
        for _, place, kind, *_ in map(str.split, mounts):
            if kind == "proc" and os.path.isdir(f"{place}/sys/fs"):
                host.options += ["--tmpfs", f"{place}/sys/fs"]
    host.prefix = ["/real-bin/unshare", "--map-root-user", "--mount"]
    report = brokers.start(wrapper=host.wrapper()).probe()
    assert (report["status"], failed(report)) == ("deployment", "mounts")


def test_wsl2_is_linux(host, brokers):
    host.set_kernel("osrelease", "6.6.3-microsoft-standard-WSL2")
    assert brokers.start(wrapper=host.wrapper()).probe()["checks"]["platform"] == "passed"


def test_a_failure_that_is_not_the_hosts_is_internal(broker):
    report = broker.probe(hidden=[os.path.realpath("/usr/bin/true")])
    assert (report["status"], failed(report)) == ("internal", "execution_self_test")
