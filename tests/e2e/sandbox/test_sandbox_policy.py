"""What the sandbox policy lets a command and the file tools reach."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BIN, ZUNO
from hosts import Host

SECRET = "s3cret-value"
NATIVE = ("--sandbox-backend", "native")


def test_the_report_proves_the_default_policy(zuno):
    report = zuno.json("debug", "sandbox", "--check")
    expected = {
        "requestedMode": "workspace-write",
        "effectiveMode": "workspace-write",
        "requestedNetwork": "denied",
        "effectiveNetwork": "denied",
        "backendSelection": "auto",
        "resolutionKind": "confined",
        "fallbackEligible": False,
        "fallbackReason": None,
        "ready": True,
        "executionReady": True,
        "nativeExecutionBypass": False,
        "loopback": False,
        "allowedDomains": [],
        "error": None,
        "remedies": [],
    }
    assert {key: report[key] for key in expected} == expected
    assert {check["status"] for check in report["checks"]} == {"passed"}
    launcher = Path(report["launcher"]["path"]).stat()
    assert (report["launcher"]["inode"], report["launcher"]["uid"]) == (launcher.st_ino, 0)


def test_the_report_takes_a_mode_and_a_network(zuno):
    report = zuno.json("debug", "sandbox", "--mode", "read-only", "--network", "allow", "--check")
    assert (report["effectiveMode"], report["effectiveNetwork"]) == ("read-only", "allowed")


def test_native_execution_is_ready_to_run_but_fails_the_check(zuno):
    report = zuno.json("debug", "sandbox", *NATIVE, "--agent", "plan", "--check-execution")
    assert (report["resolutionKind"], report["requestedMode"]) == ("trusted_native", "read-only")
    assert (report["ready"], report["executionReady"]) == (False, True)
    assert zuno.run("debug", "sandbox", *NATIVE, "--check").returncode == 1


def test_full_access_is_a_bypass_that_asks_nothing(zuno):
    zuno.configure(sandbox={"mode": "danger-full-access"}, permission={"mode": "strict"})
    report = zuno.json("debug", "sandbox")
    assert (report["resolutionKind"], report["nativeExecutionBypass"]) == ("explicit_native", True)
    done = zuno.sh('echo "$MY_TOKEN" > ~/outside', env={"MY_TOKEN": SECRET})
    assert done.returncode == 0 and (zuno.home / "outside").read_text() == SECRET + "\n"


def test_a_read_only_agent_stays_confined_under_full_access(zuno):
    zuno.configure(sandbox={"mode": "danger-full-access", "writableRoots": [str(zuno.runtime)]})
    done = zuno.sh(f"touch made {zuno.runtime}/made ~/.cache/made", "--agent", "plan")
    assert done.returncode == 1 and not list(zuno.root.rglob("made"))
    assert zuno.json("debug", "permissions", "--agent", "plan")["mode"] == "standard"


def test_skipping_asks_leaves_the_sandbox_read_only(zuno):
    zuno.configure(sandbox={"mode": "read-only"}, permission={"mode": "allow_all"})
    done = zuno.sh("touch made")
    assert "Read-only file system" in done.stderr and not (zuno.workspace / "made").exists()


def test_zunos_programs_are_read_only_inside_a_writable_root(zuno):
    zuno.configure(sandbox={"writableRoots": [str(BIN)]})
    source = "import os, sys; print(*(os.statvfs(p).f_flag & os.ST_RDONLY for p in sys.argv[1:]))"
    done = zuno.sh(f"cd {BIN}; python3 -c '{source}' . zuno zunod zuno-broker")
    assert done.stdout.split() == ["0", "1", "1", "1"], done.stderr


def test_flags_reach_a_nested_zuno(zuno):
    done = zuno.sh(f"{ZUNO} debug sandbox", *NATIVE)
    assert json.loads(done.stdout)["resolutionKind"] == "trusted_native"


def test_a_writable_root_is_writable_less_what_is_protected(zuno):
    root = zuno.root / "extra"
    zuno.write(root / "keep/file", "old")
    zuno.write(root / "zuno.json", "{}")
    zuno.configure(sandbox={"writableRoots": [str(root)], "protectedPaths": [str(root / "keep")]})
    zuno.sh(f"cd {root}; touch made; echo new > keep/file; echo new > zuno.json; mv keep moved")
    assert (root / "made").exists()
    assert ((root / "keep/file").read_text(), (root / "zuno.json").read_text()) == ("old", "{}")


@pytest.mark.parametrize(
    "key, entry, cause",
    [
        ("protectedPaths", "missing", "does not exist"),
        ("protectedPaths", "link", "symbolic link"),
        ("protectedPaths", "link/file", "symbolic link"),
        ("writableRoots", "missing", "not a directory"),
        ("writableRoots", "~/.config/zuno", "belongs to Zuno"),
    ],
)
def test_a_path_that_cannot_be_pinned_stops_every_command(zuno, key, entry, cause):
    zuno.write("real/file", "")
    (zuno.workspace / "link").symlink_to("real")
    zuno.configure(sandbox={key: [entry]})
    done = zuno.sh("touch made")
    assert done.returncode == 125 and not (zuno.workspace / "made").exists()
    assert f"sandbox.{key}" in done.stderr and cause in done.stderr


def test_zunos_own_files_in_the_workspace_are_protected(zuno):
    names = ["zuno.json", ".zuno/notes", ".agents/skill", "dotfiles/global.json", "explicit.json"]
    for name in names:
        zuno.write(name, "{}")
    (zuno.config_dir / "zuno.json").symlink_to(zuno.workspace / "dotfiles/global.json")
    script = f"touch made; for name in {' '.join(names)}; do echo > $name; rm -f $name; done"
    zuno.sh(script, env={"ZUNO_CONFIG": str(zuno.workspace / "explicit.json")})
    assert (zuno.workspace / "made").exists()
    assert [(zuno.workspace / name).read_text() for name in names] == ["{}"] * len(names)


@pytest.mark.parametrize("name", ["zuno.json", "named.json", "../.config/zuno/zuno.json"])
def test_a_linked_config_loads_and_no_link_on_its_way_can_be_replaced(zuno, name):
    real = zuno.write("shared/v1/real.json", '{"sandbox": {"hiddenPaths": ["secret"]}}')
    zuno.write("secret", SECRET)
    links = {"shared/now": "v1", "shared/hop": "now/real.json", name: zuno.workspace / "shared/hop"}
    for link, target in links.items():
        (zuno.workspace / link).symlink_to(target)
    if name == "named.json":
        zuno.env["ZUNO_CONFIG"] = name
    script = "touch made shared/made; echo > shared/hop; mv shared moved; cat secret"
    done = zuno.sh(f"{script}; for x in {' '.join(links)}; do rm $x; mv -T made $x; done")
    assert (zuno.workspace / "shared/made").exists() and SECRET not in done.stdout, done.stderr
    patch = f"*** Begin Patch\n*** Delete File: {zuno.workspace}/shared/hop\n*** End Patch"
    assert zuno.session().tool("apply_patch", patchText=patch)["status"] == "denied"
    assert (zuno.workspace / name).resolve() == real and "hiddenPaths" in real.read_text()


def test_a_command_cannot_make_the_global_config_in_a_dotfiles_workspace(zuno):
    shutil.rmtree(zuno.home / ".config")
    (zuno.home / ".config").symlink_to(zuno.write("config/other", "").parent)
    zuno.sh("touch config/made; mkdir -p config/zuno; echo {} > config/zuno/zuno.json")
    assert (zuno.workspace / "config/made").exists()
    assert not (zuno.config_dir / "zuno.json").exists()

    (zuno.config_dir / "zuno.json").symlink_to(zuno.workspace / "later.json")
    done = zuno.sh("echo {} > later.json")
    assert done.returncode == 125 and "leads nowhere" in done.stderr


def test_a_built_in_protection_that_is_a_link_is_refused(zuno):
    zuno.write("skills/one", "")
    (zuno.workspace / ".agents").symlink_to("skills")
    done = zuno.sh("true")
    assert done.returncode == 125 and ".agents" in done.stderr


def test_secrets_on_the_disk_are_hidden(zuno):
    (zuno.home / ".aws").symlink_to(zuno.home / "dotfiles/aws")
    names = ["~/.netrc", "~/dotfiles/aws/keys", "~/.config/zuno/x", "secrets/a", "denied.txt"]
    for name in names:
        zuno.write(name.replace("~", str(zuno.home)), SECRET)
    zuno.write("plain", "visible")
    zuno.configure(
        sandbox={"hiddenPaths": ["secrets", "missing"]},
        permission={"mode": "allow_all", "rules": {"read": {"denied.txt": "deny"}}},
    )
    done = zuno.sh(f"cat plain {' '.join(names)}; ls {zuno.data_dir} {zuno.runtime}/zuno")
    assert "visible" in done.stdout
    assert not any(leak in done.stdout for leak in (SECRET, "zuno.db", ".sock"))
    session = zuno.session()
    for name in ("secrets/a", "../dotfiles/aws/keys", "../.config/zuno/x"):
        assert session.tool("read", filePath=str(zuno.workspace / name))["status"] == "denied"


def test_a_star_in_a_hidden_path_matches_within_a_name(zuno):
    for name in ("a.pem", "[k]/.token", "[k]/key"):
        zuno.write(name, SECRET)
    zuno.write("sub/b.pem", "visible")
    zuno.configure(sandbox={"hiddenPaths": ["*.pem", "[k]/*", "none/*"]})
    assert zuno.sh("cat a.pem '[k]/.token' '[k]/key' sub/b.pem").stdout == "visible"


def test_a_store_that_appears_later_is_hidden(zuno):
    zuno.write(zuno.home / ".config/other/file", "")
    for name in (".config/gh/hosts.yml", ".docker/config.json", ".netrc"):
        assert zuno.sh("sleep 0.05").returncode == zuno.sh("true").returncode == 0
        assert SECRET not in zuno.sh(f"cat {zuno.write(zuno.home / name, SECRET)}").stdout


def test_a_store_that_a_variable_moves_is_hidden(zuno):
    names = ["gpg/key", "xdg/gh/hosts.yml", "cargo/credentials.toml", "kube/one", "kube/two"]
    files = [zuno.write(zuno.home / name, SECRET) for name in names]
    files += [zuno.write(zuno.home / "cargo/config.toml", "plain"), zuno.write("netrc", " own")]
    moved = {"GNUPGHOME": "~/gpg", "XDG_CONFIG_HOME": "~/xdg", "CARGO_HOME": "~/cargo",
             "KUBECONFIG": "~/kube/one:~/kube/two", "NETRC": "~/project/netrc"}
    env = {name: place.replace("~", str(zuno.home)) for name, place in moved.items()}
    assert zuno.sh(f"cat {' '.join(map(str, files))}", env=env).stdout == "plain own"


@pytest.mark.parametrize("name, goes_on", [(".bash_history", True), (".netrc", False)])
def test_replacing_a_hidden_file_stops_a_command_unless_it_is_a_history(zuno, name, goes_on):
    store = zuno.write(zuno.home / name, SECRET)
    script = f"cat ~/{name}; echo ready; read; sleep {0.3 if goes_on else 600}"
    child = zuno.start("exec", "--", "bash", "-c", 'eval "$S"', env={"S": script},
                       stdin=subprocess.PIPE)
    assert child.stdout.readline() == "ready\n"
    zuno.write("draft", SECRET).rename(store)
    child.communicate("\n", 60)
    assert (child.returncode == 0) == goes_on
    assert zuno.sh(f"cat ~/{name}").stdout == ""


def test_configuration_kept_elsewhere_is_hidden_with_its_key_file(zuno):
    zuno.git("init", "-q", cwd=zuno.home)
    key = zuno.write(zuno.home / "keys/model", SECRET)
    options = {"baseURL": "http://127.0.0.1:1/v1", "apiKey": f"{{file:{key}}}"}
    provider = {"local": {"transport": "openai-compatible", "options": options}}
    explicit = zuno.write(zuno.home / "explicit.json", json.dumps({"provider": provider}))
    done = zuno.sh(f"cat {key} {explicit}; echo ran", env={"ZUNO_CONFIG": str(explicit)})
    assert done.stdout == "ran\n"


def test_root_is_not_shown_the_hosts_password_hashes(zuno):
    host = Host(zuno)
    host.options += ["--bind", str(zuno.write(zuno.root / "etc/shadow", SECRET).parent), "/etc"]
    assert host.run("exec", "--", "sh", "-c", "cat /etc/shadow && echo read").stdout == "read\n"
    zuno.configure(sandbox={"exposedPaths": ["/etc/shadow"]})
    assert host.run("exec", "--", "cat", "/etc/shadow").stdout == SECRET


def test_exposing_shows_a_credential_store_but_never_zuno(zuno):
    zuno.write(zuno.home / ".aws/config", "region")
    zuno.write(zuno.home / ".ssh/key", SECRET)
    zuno.configure(sandbox={"exposedPaths": ["~/.aws", "~/.config/zuno"]})
    done = zuno.sh("cat ~/.aws/config ~/.ssh/key ~/.config/zuno/zuno.json; touch ~/.aws/made")
    assert done.stdout == "region" and not (zuno.home / ".aws/made").exists()


@pytest.mark.parametrize(
    "script, setting",
    [
        ("touch ~/outside", "sandbox.writableRoots"),
        ("echo > keep/file", "sandbox.protectedPaths"),
        ("mv keep moved", "sandbox.protectedPaths"),
        ("git branch new", "Git metadata"),
        ("cat ~/.ssh/key", "sandbox.exposedPaths"),
        ("python3 -c 'import socket; socket.socket()'", "sandbox.loopback"),
        ("echo > /dev/tcp/127.0.0.1/1", "sandbox.network"),
        ('echo "${MY_TOKEN:?}"', "sandbox.passEnv"),
        ("unshare --user true", "namespaces"),
        ("echo 'int main() {}' | cc -fsanitize=address -xc - && ./a.out", "detect_leaks=0"),
        ("chown 12345 README", "another user"),
        ("cat missing", None),
        ("python3 -c 'import missing'", None),
        ("touch connect.sh; ./connect.sh", None),
    ],
)
def test_a_failure_names_the_boundary_that_it_met(zuno, script, setting):
    zuno.write("keep/file", "")
    zuno.write(zuno.home / ".ssh/key", SECRET)
    zuno.make_repository()
    zuno.configure(sandbox={"protectedPaths": ["keep"]})
    done = zuno.sh(script, env={"MY_TOKEN": SECRET})
    assert done.returncode != 0
    assert setting in done.stderr if setting else "Sandbox:" not in done.stderr, done.stderr


def test_a_refused_socket_of_the_hosts_is_named(zuno):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(zuno.home / "s"))
        listener.listen()
        source = "from socket import *; socket(AF_UNIX).connect('../s')"
        assert "Sandbox:" in zuno.sh(f'python3 -c "{source}"').stderr


def test_proc_and_dev_are_the_sandboxs_own(zuno):
    done = zuno.sh(f"cat /proc/{os.getpid()}/cmdline; find /dev -type b; stat -c %d /proc /dev")
    devices = [int(device) for device in done.stdout.split()]
    assert len(devices) == 2 and not {os.stat("/proc").st_dev, os.stat("/dev").st_dev} & {*devices}
