"""Diagnosis, refusal and fallback on hosts that cannot confine."""

import json
import os
import platform

import pytest
from hosts import BWRAP

FALL_BACK = ("--sandbox-on-unavailable", "run-unconfined")


def absent(host):
    host.launcher.unlink()


def too_old(host):
    host.replace_launcher(
        'case "$1" in --version) echo bubblewrap 0.6.1;; --help) echo --unshare-user;; '
        "*) echo bwrap: Unknown option >&2; exit 1;; esac"
    )


def apparmor(host):
    host.set_kernel("apparmor_restrict_unprivileged_userns", "1")
    host.replace_launcher(
        'case "$1" in --help|--version) exec /real-bin/bwrap "$1";; esac\n'
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )


def container(host):
    host.options.append("--disable-userns")


def wsl1(host):
    host.set_kernel("osrelease", "4.4.0-19041-Microsoft")


def other_architecture(host):
    if platform.machine() != "x86_64":
        pytest.skip("needs a 32-bit personality")
    host.prefix = ["setarch", "linux32"]


@pytest.mark.parametrize(
    "play, code, repair, asks",
    [
        (absent, "bubblewrap_not_found", "install bubblewrap", True),
        (too_old, "missing_bubblewrap_capability", "0.8.0", True),
        (apparmor, "deployment_capability_unavailable", "bwrap-userns-restrict", False),
        (container, "deployment_capability_unavailable", "container", False),
        (wsl1, "wsl1_unsupported", "WSL2", True),
        (other_architecture, "unsupported_architecture", "x86-64", True),
    ],
)
def test_a_host_without_confinement_is_told_its_repair(host, play, code, repair, asks):
    play(host)
    status, report = host.report("--check")
    assert status == 1
    assert (report["ready"], report["executionReady"]) == (False, False)
    assert (report["resolutionKind"], report["fallbackEligible"]) == (None, True)
    assert (report["fallbackReason"]["code"], report["mayOfferNative"]) == (code, asks)
    assert any(repair in remedy for remedy in report["remedies"])
    assert [check["status"] for check in report["checks"]].count("failed") == 1

    status, report = host.report("--check", *FALL_BACK)
    assert (status, report["ready"], report["executionReady"]) == (1, False, True)
    assert report["resolutionKind"] == "unavailable_fallback"
    assert (report["requestedNetwork"], report["effectiveNetwork"]) == ("denied", "allowed")


def writable_by_all(host):
    host.launcher.chmod(0o757)


def setuid(host):
    host.launcher.chmod(0o4755)


def in_a_writable_directory(host):
    host.bin.chmod(0o775)


@pytest.mark.parametrize(
    "play, fact",
    [
        (writable_by_all, "groupOrWorldWritable"),
        (setuid, "specialPermissions"),
        (in_a_writable_directory, "rootOwned"),
    ],
)
def test_an_untrusted_launcher_never_falls_back(zuno, host, play, fact):
    play(host)
    status, report = host.report("--check-execution", *FALL_BACK)
    assert (status, report["resolutionKind"], report["fallbackEligible"]) == (1, None, False)
    assert report["launcher"][fact] and "untrusted" in report["error"]
    assert host.run("exec", *FALL_BACK, "--", "touch", "made").returncode == 125
    assert not (zuno.workspace / "made").exists()


def test_a_launcher_owned_by_a_mapped_uid_is_untrusted(host):
    if os.getuid() == 0:
        os.chown(host.launcher, 1, 1)
    else:
        host.options += ["--ro-bind", BWRAP, BWRAP]
    _, report = host.report(*FALL_BACK)
    assert (report["launcher"]["rootOwned"], report["resolutionKind"]) == (False, None)
    assert "mapped uid" in report["remedies"][0]


def test_without_a_launcher_nothing_runs(zuno, host):
    absent(host)
    done = host.run("exec", "--", "touch", "made")
    assert done.returncode == 125 and not (zuno.workspace / "made").exists()
    assert "no trusted system bubblewrap executable was found" in done.stderr
    assert "ZUNO_SANDBOX_BACKEND=native" in done.stderr


def test_a_fallback_warns_is_recorded_and_keeps_the_rules(zuno, host):
    absent(host)
    zuno.configure(
        sandbox={"onUnavailable": "run-unconfined"},
        permission={"rules": {"shell": {"cat *": "deny"}}},
    )
    done = host.run("exec", "--", "touch", "made")
    assert done.returncode == 0 and "unconfined" in done.stderr
    assert host.run("exec", "--", "cat", "made").returncode == 126
    audit = host.run("audit", "--format", "json").stdout
    assert "unavailable_fallback" in audit and "bubblewrap_not_found" in audit


def test_a_fallback_keeps_the_mode_the_risk_gate_and_time_limits(zuno, host):
    absent(host)
    zuno.configure(sandbox={"onUnavailable": "run-unconfined"})
    done = host.run("debug", "permissions", "--permission", "shell", "--resource", "rm -rf ~")
    report = json.loads(done.stdout)
    assert (report["mode"], report["decision"]["effectiveAction"]) == ("standard", "deny")
    assert host.run("exec", "--timeout", "0.1", "--", "sleep", "600").returncode == 124


def test_a_launcher_on_the_path_is_not_used(zuno, host):
    absent(host)
    assert host.script("PATH=/real-bin:$PATH zuno exec -- true").returncode == 125


def test_a_turn_does_not_start_without_its_shell(host, model):
    absent(host)
    done = host.run("run", "go")
    assert done.returncode != 0 and not model.requests
    assert "no trusted system bubblewrap executable was found" in done.stderr


@pytest.mark.parametrize("narrowed", [("--agent", "plan"), ("--sandbox", "read-only")])
def test_a_read_only_request_never_falls_back(host, narrowed):
    absent(host)
    done = host.run("exec", *FALL_BACK, *narrowed, "--", "true")
    assert done.returncode == 125 and "never falls back" in done.stderr


def test_an_invalid_policy_never_falls_back(zuno, host):
    absent(host)
    zuno.configure(sandbox={"protectedPaths": ["missing"]})
    done = host.run("exec", *FALL_BACK, "--", "true")
    assert done.returncode == 125 and "sandbox.protectedPaths" in done.stderr


def test_the_native_backend_probes_nothing(host):
    writable_by_all(host)
    status, report = host.report("--sandbox-backend", "native", "--check-execution")
    assert (status, report["resolutionKind"], report["launcher"]) == (0, "trusted_native", None)


def test_a_repaired_host_works_at_the_next_call(host):
    absent(host)
    done = host.script(
        "zuno exec -- true; echo $?; cp /real-bin/bwrap /usr/bin/bwrap; zuno exec -- true; echo $?"
    )
    assert done.stdout.split() == ["125", "0"], done.stderr


def test_a_launcher_that_goes_away_is_noticed_at_once(zuno, host):
    zuno.configure(sandbox={"onUnavailable": "run-unconfined"})
    done = host.script("zuno exec -- true && /real-bin/rm /usr/bin/bwrap && zuno debug sandbox")
    assert '"bubblewrap_not_found"' in done.stdout, done.stderr
