"""The command line itself: help, mistakes, completion, and the verbs that only ask the daemon."""

import base64
import http.client
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import BIN, PATIENCE, ZUNO, Api

ROOT = Path(__file__).parents[3]


def shipped(installed, unpacked):
    """A file as installed beside the programs, or else where a checkout has it."""
    return BIN.parent / "share" / installed if BIN.name == "bin" else unpacked


MANUAL = shipped("man/man1/zuno.1", BIN / "docs/man/zuno.1")
BASH = shipped("bash-completion/completions/zuno", ROOT / "client/shell/zuno.bash")
FISH = shipped("fish/vendor_completions.d/zuno.fish", ROOT / "client/shell/zuno.fish")
ZSH = shipped("zsh/vendor-completions/_zuno", ROOT / "client/shell/_zuno")


def listed_verbs(zuno):
    section = zuno.run("--help").stdout.split("--help:\n")[1].split("\n\n")[0]
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", section, re.MULTILINE)


def test_every_verb_explains_itself_without_a_daemon(zuno):
    verbs = listed_verbs(zuno)
    assert {"run", "exec", "session prune", "debug sandbox", "daemon stop"} <= set(verbs)
    for verb in [*verbs, "session", "debug", "daemon"]:
        done = zuno.run(*verb.split(), "--help")
        assert done.returncode == 0 and done.stdout.startswith(f"usage: zuno {verb}")
        assert zuno.run("help", *verb.split()).stdout == done.stdout
    assert re.fullmatch(r"zuno \d+\.\d+\.\d+\n", zuno.run("--version").stdout)
    assert not zuno.data_dir.exists()


def test_the_manual_and_the_docs_name_every_verb(zuno):
    manual = MANUAL.read_text()
    docs = (ROOT / "docs/cli.md").read_text()
    for verb in listed_verbs(zuno):
        assert rf"\fBzuno {verb}\fR" in manual and f"`zuno {verb}" in docs


@pytest.mark.parametrize("args, status, remedy", [
    (["frob"], 2, "`zuno --help`"), (["session"], 2, "list, show"),
    (["run", "--format", "xml", "go"], 2, "text|json"), (["exec"], 125, "COMMAND"),
    (["exec", "--frob", "true"], 125, "`zuno exec --help`"), (["a\x1bb"], 2, "a\\x1bb"),
])
def test_a_mistake_names_the_remedy(zuno, args, status, remedy):
    done = zuno.run(*args)
    assert (done.returncode, done.stdout) == (status, "") and remedy in done.stderr


def test_global_flags_stand_before_or_after_the_verb(zuno):
    for args in (["--sandbox", "read-only", "debug", "sandbox"],
                 ["debug", "--sandbox=read-only", "sandbox"],
                 ["debug", "sandbox", "--agent=plan"]):
        assert zuno.json(*args)["effectiveMode"] == "read-only"
    sub = zuno.write("sub/file", "").parent
    assert zuno.run("--dir", "sub", "exec", "pwd").stdout == f"{sub}\n"


def test_checks_become_the_exit_status(zuno):
    native = ["debug", "sandbox", "--sandbox-backend=native"]
    assert zuno.run("debug", "sandbox", "--check").returncode == 0
    assert zuno.run(*native).returncode == 0
    assert zuno.run(*native, "--check-execution").returncode == 0
    failed = zuno.run(*native, "--check")
    assert failed.returncode == 1 and json.loads(failed.stdout)["ready"] is False


def test_status_and_stop_start_no_daemon(zuno):
    assert zuno.run("daemon", "stop").returncode == 0
    assert zuno.json("daemon", "status", "--format=json") == {"running": False}
    assert not (zuno.data_dir / "zuno.db").exists()
    zuno.run("exec", "true")
    status = zuno.json("daemon", "status", "--format=json")
    assert status["running"] and f"pid {status['pid']}" in zuno.run("daemon", "status").stdout
    assert zuno.run("daemon", "stop").returncode == 0
    assert zuno.run("daemon", "status").stdout.startswith("stopped")


def test_serve_prints_its_url_and_applies_the_sandbox_flags(zuno):
    sub = zuno.write("sub/file", "").parent
    server = zuno.start("serve", "--port=0", "--dir=sub", "--sandbox=read-only",
                        env={"ZUNO_SERVER_PASSWORD": "open sesame"})
    port = int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
    login = {"Authorization": "Basic " + base64.b64encode(b"zuno:open sesame").decode()}
    api = Api(lambda: http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE), login)
    result = zuno.session(api, location={"directory": str(sub)}).shell("touch made")
    assert "Read-only file system" in result["output"]
    assert zuno.run("daemon", "stop").returncode == 0 and server.wait(PATIENCE) == 0


def test_trust_shows_what_is_asked_and_admits_it_until_revoked(zuno, terminal):
    assert "nothing to trust" in zuno.run("trust").stdout
    zuno.write("zuno.json", '{"sandbox": {"loopback": true}}')

    def trusted():
        return zuno.json("trust", "--show", "--format=json")["trusted"]

    assert "sandbox.loopback = true" in zuno.run("trust", "--show").stdout and not trusted()
    assert "sandbox.loopback = true" in zuno.run("trust").stdout and trusted()
    assert zuno.run("trust", "--revoke").returncode == 0 and not trusted()
    attempts = (("\r", False, False), ("y\r", True, False), ("y\r", False, True))
    for keys, edited, admitted in attempts:
        child = terminal.start("trust")
        terminal.expect("[y/N] ")
        if edited:
            zuno.write("zuno.json", '{"permission": {"mode": "allow_all"}}')
        terminal.type(keys)
        assert (terminal.finish(child) == 0, trusted()) == (admitted, admitted)


@pytest.mark.parametrize("line, expected", [
    ("se", ["serve", "session"]), ("--agent plan debug p", ["paths", "permissions"]),
    ("run --f", ["--file", "--format"]), ("exec --sandbox-backend ", ["auto", "native"]),
    ("help daemon ", ["status", "stop"]),
])
def test_bash_and_fish_complete_from_the_table(zuno, line, expected):
    bash = ('source "$1"; COMP_LINE="$2 $3"; COMP_POINT=${#COMP_LINE}; _zuno "$2"; '
            'printf "%s\\n" "${COMPREPLY[@]}"')
    fish = 'source $argv[1]; complete --do-complete="$argv[2] $argv[3]"'
    for shell in (["bash", "-c", bash, "bash", BASH],
                  ["fish", "--no-config", "-c", fish, FISH]):
        lines = subprocess.check_output([*shell, ZUNO, line], env=zuno.env, text=True,
                                        timeout=PATIENCE).splitlines()
        assert sorted(text.split("\t")[0] for text in lines) == expected


def test_zsh_completes_from_the_table(zuno, terminal):
    zuno.write("notes.txt", "")
    zuno.write(zuno.home / ".zshrc", f"fpath+=({ZSH.parent}); path+=({BIN}); PS1='ready> '\n"
                                     "autoload compinit; compinit -uD\n")
    terminal.spawn("zsh", "-di")
    terminal.expect("ready> ")
    terminal.type("zuno ru\t--form\tj\t-f not\t")
    for rest in ("n ", "at ", "son ", "es.txt"):
        terminal.expect(rest)
