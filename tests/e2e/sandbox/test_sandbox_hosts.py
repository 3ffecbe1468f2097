"""Diagnosis, refusal and fallback on hosts that cannot confine."""

import json
import os
import platform
import shlex

import pytest
from frames import without
from harness import Api, Session, UnixConnection, processes_with, sleeper, wait_for
from hosts import BWRAP
from model import call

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


def no_loopback(host):
    """As AppArmor leaves some hosts: all but the network namespace can be had."""
    host.replace_launcher(
        'case " $* " in *" --unshare-net "*)\n'
        "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1;; esac\n"
        'exec /real-bin/bwrap "$@"'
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
        (no_loopback, "deployment_capability_unavailable", "container", False),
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


@pytest.mark.parametrize("option", ["--disable-userns", "--assert-userns-disabled"])
def test_a_launcher_without_a_required_option_is_too_old(host, option):
    host.replace_launcher(
        f'case " $* " in *" {option} "*) echo "bwrap: Unknown option {option}" >&2; exit 1;;\n'
        f'" --help ") /real-bin/bwrap --help | /real-bin/grep -ve " {option} "; exit;; esac\n'
        'exec /real-bin/bwrap "$@"'
    )
    _, report = host.report()
    assert report["fallbackReason"]["code"] == "missing_bubblewrap_capability"
    assert option in report["error"]


@pytest.mark.parametrize("play, words", [
    (container, "namespace"), (apparmor, "setting up uid map: Permission denied"),
    (no_loopback, "loopback: Failed RTM_NEWADDR: Operation not permitted"),
])
def test_the_launchers_own_words_are_passed_on_and_nothing_runs_with_less(zuno, host, play, words):
    play(host)
    assert words in host.report()[1]["error"]
    done = host.run("exec", "--", "touch", "made")
    assert done.returncode == 125 and not (zuno.workspace / "made").exists()


def test_the_launcher_is_found_in_bin_where_that_is_not_usr_bin(host):
    absent(host)
    done = host.script("/real-bin/rm /bin && /real-bin/mkdir -m 755 /bin && "
                       "cp /real-bin/bwrap /bin && zuno debug sandbox --check")
    assert (done.returncode, json.loads(done.stdout)["launcher"]["path"]) == (0, "/bin/bwrap")


def test_the_report_describes_the_launcher_as_the_kernel_does(zuno):
    facts = os.stat(BWRAP)
    assert zuno.json("debug", "sandbox")["launcher"] == {
        "path": BWRAP, "uid": 0, "gid": facts.st_gid, "mode": f"{facts.st_mode & 0o7777:04o}",
        "device": facts.st_dev, "inode": facts.st_ino, "rootOwned": True,
        "groupOrWorldWritable": False, "specialPermissions": False, "fileCapabilities": False,
    }


def writable_by_all(host):
    host.launcher.chmod(0o757)


def setuid(host):
    host.launcher.chmod(0o4755)


def in_a_writable_directory(host):
    host.bin.chmod(0o775)


def below_a_writable_directory(host):
    host.options += ["--chmod", "0775", "/usr"]


@pytest.mark.parametrize(
    "play, fact",
    [
        (writable_by_all, "groupOrWorldWritable"),
        (setuid, "specialPermissions"),
        (in_a_writable_directory, "rootOwned"),
        (below_a_writable_directory, "rootOwned"),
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


def test_a_turn_that_falls_back_warns_and_has_the_hosts_files_and_network(zuno, host, model):
    absent(host)
    kept = zuno.write("keep/file", "")
    zuno.configure(sandbox={"network": "deny", "protectedPaths": ["keep"],
                            "writableRoots": [str(zuno.runtime)]})
    zuno.write("script", "echo new > keep/file; /real-bin/readlink /proc/self/ns/net")
    model.script(call("shell", command="sh script"))
    done = host.run("run", "go", env={"ZUNO_SANDBOX_ON_UNAVAILABLE": "run-unconfined"})
    assert done.returncode == 0 and "unconfined" in done.stderr
    assert kept.read_text() == "new\n" and os.readlink("/proc/self/ns/net") in model.results()[0]
    _, report = host.report(*FALL_BACK)
    assert str(kept.parent) in report["protectedPaths"]
    assert str(zuno.runtime) in report["writableRoots"]


def test_a_fallback_keeps_background_commands_and_cancellation(zuno, host):
    absent(host)
    session = zuno.session(host.serve(*FALL_BACK))
    command, marker = sleeper()
    task = session.shell(command, background=True)["taskID"]
    wait_for(lambda: processes_with(marker))
    assert not session.tool("bg", action="cancel", taskID=task)["running"]
    assert not processes_with(marker)
    result = session.begin("shell", command=command)
    wait_for(lambda: processes_with(marker))
    session.post("/interrupt")
    assert result()["status"] == "failed" and not processes_with(marker)


def test_a_fallback_runs_nothing_twice_after_a_crash(zuno, host, model):
    absent(host)
    command, marker = sleeper()
    model.script(call("shell", command=f"echo ran >> count; {command}"))
    session = zuno.session(host.serve(*FALL_BACK))
    session.prompt("go")
    wait_for((zuno.workspace / "count").exists)
    status = zuno.json("daemon", "status", "--format=json")
    zuno.kill_daemon(Api(lambda: UnixConnection(status["socket"])))
    wait_for(lambda: not processes_with(marker))
    session = Session(host.serve(*FALL_BACK), session.id)
    assert session.turn()["status"] == "completed"
    assert [entry["status"] for entry in session.get("/audit")] == ["uncertain"]
    assert (zuno.workspace / "count").read_text() == "ran\n"


def test_a_command_that_fails_in_a_working_sandbox_is_not_tried_outside_it(zuno):
    done = zuno.sh("echo ran >> count; touch ~/outside", *FALL_BACK)
    assert done.returncode == 1 and not (zuno.home / "outside").exists()
    assert (zuno.workspace / "count").read_text() == "ran\n"


def test_a_command_that_cannot_be_prepared_is_not_tried_outside(zuno):
    (zuno.workspace / ".agents").symlink_to(zuno.runtime)
    assert zuno.sh("touch made", *FALL_BACK).returncode == 125
    assert not (zuno.workspace / "made").exists()


def test_a_sandbox_whose_filter_cannot_be_installed_never_falls_back(zuno, host):
    python = shlex.join(without("seccomp")).replace("/usr/bin/", "/real-bin/", 1)
    host.replace_launcher(f'exec {python} /real-bin/bwrap "$@"')
    done = host.run("exec", *FALL_BACK, "--", "touch", "made")
    assert done.returncode == 125 and "cannot install the seccomp filter" in done.stderr
    assert not (zuno.workspace / "made").exists()


def test_a_switch_that_leaves_no_shell_is_refused_on_the_transcript(zuno, host):
    absent(host)
    session = zuno.session(host.serve(*FALL_BACK))
    events = session.api.events(session.path + "/event")
    refusal = session.api.request("POST", session.path + "/agent", {"agent": "plan"})[1]["error"]
    assert "never falls back" in refusal["message"]
    assert events.until("warning")[-1]["data"]["message"] == refusal["message"]
    assert session.get()["agent"] == "build" and session.shell("true")["exit"] == 0


@pytest.mark.parametrize("project, offered", [
    ({"protectedPaths": []}, True), ({"protectedPaths": ["."]}, False),
    ({"backend": "auto"}, False),
])
def test_a_project_can_require_confinement_and_an_empty_list_does_not(zuno, host, project, offered):
    absent(host)
    zuno.configure(sandbox={"writableRoots": []})
    zuno.write("zuno.json", json.dumps({"sandbox": project}))
    assert host.report()[1]["mayOfferNative"] == offered


def test_a_launcher_on_the_path_is_not_used(zuno, host):
    absent(host)
    assert host.script("PATH=/real-bin:$PATH zuno exec -- true").returncode == 125


@pytest.mark.parametrize("flags", [(), ("--agent", "plan", "--sandbox-backend", "auto")])
def test_a_turn_does_not_start_without_its_shell(host, model, flags):
    absent(host)
    done = host.run("run", *flags, "go")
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


@pytest.mark.parametrize("flag, kind", [("--sandbox-backend=native", "trusted_native"),
                                        ("--sandbox=danger-full-access", "explicit_native")])
def test_native_execution_that_was_chosen_probes_nothing(host, flag, kind):
    writable_by_all(host)
    status, report = host.report(flag, "--check-execution")
    assert (status, report["resolutionKind"], report["launcher"]) == (0, kind, None)
    assert report["nativeExecutionBypass"]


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
