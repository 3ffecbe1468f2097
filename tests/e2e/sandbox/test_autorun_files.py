"""The files from which other agents and editors start programs by themselves."""

import os
import signal
import subprocess

import pytest
from harness import done, wait_for

FILES = [".claude/settings.json", ".claude/settings.local.json", ".claude/hooks/start.sh",
         ".mcp.json", ".cursor/mcp.json", ".vscode/tasks.json", ".codex/config.toml",
         ".gemini/settings.json", "opencode.json", ".opencode/plugins/a.js", ".zed/settings.json",
         ".idea/startup.xml", ".devcontainer/devcontainer.json", "all.code-workspace",
         "packages/app/.vscode/settings.json"]
NEIGHBOURS = [".claude/commands/a.md", ".vscode/extensions.json", ".cursor/rules/a.mdc",
              ".github/workflows/ci.yml", "node_modules/a/.vscode/settings.json", "settings.json"]


def write_all(names, text):
    return "; ".join(f"mkdir -p $(dirname {name}); echo {text} > {name}" for name in names)


def start(zuno, script):
    child = zuno.start("exec", "--", "bash", "-c", 'eval "$S"', env={"S": script},
                       stdin=subprocess.PIPE)
    assert child.stdout.readline() == "ready\n"
    return child


def test_those_that_exist_cannot_be_changed(zuno):
    paths = [zuno.write(name, "mine") for name in FILES]
    session = zuno.session()
    told = zuno.sh(write_all(FILES, "theirs")).stderr
    assert "another agent or an editor starts programs" in told
    zuno.sh("mv .claude a; mv packages b; rm -rf .vscode .mcp.json; echo > .claude/hooks/new")
    for name in FILES:
        assert session.tool("write", filePath=name, content="theirs")["status"] == "denied"
    assert {path.read_text() for path in paths} == {"mine"}
    assert not (zuno.workspace / ".claude/hooks/new").exists()


def test_their_neighbours_are_ordinary_files(zuno):
    zuno.write(".claude/settings.json", "mine")
    zuno.write("node_modules/b/.mcp.json", "shipped")
    result = zuno.sh(write_all(NEIGHBOURS, "a") + "; rm -r node_modules/b; mkdir .devcontainer")
    assert (result.returncode, result.stderr) == (0, "")
    assert {(zuno.workspace / name).read_text() for name in NEIGHBOURS} == {"a\n"}
    done(zuno.session().tool("write", filePath=".vscode/launch.json", content="{}"))


def test_new_ones_are_held_until_trusted(zuno):
    session = zuno.session()
    events = session.api.events()
    script = "mkdir -p t/.vscode; echo a > t/.vscode/tasks.json; mv t/.vscode .; echo b > .mcp.json"
    assert ".mcp.json.zuno-held" in session.shell(script)["output"]
    assert "zuno trust" in str(events.until("warning")[-1])
    assert not [name for name in (".mcp.json", ".vscode/tasks.json")
                if (zuno.workspace / name).exists()]
    assert ".vscode/tasks.json.zuno-held" in zuno.run("trust", "--show").stdout
    assert "Trusted" in zuno.run("trust").stdout
    assert zuno.sh("cat .mcp.json .vscode/tasks.json; echo c > .mcp.json").stdout == "b\na\n"
    assert (zuno.workspace / ".mcp.json").read_text() == "b\n"


COSMETIC = '{"editor.tabSize": 2, // narrow\n"[go]": {"editor.formatOnSave": true}}'


def test_a_clone_keeps_harmless_settings_and_can_be_removed_again(zuno):
    mine = zuno.write("origin/.vscode/settings.json", COSMETIC)
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        zuno.git(*step, cwd=zuno.workspace / "origin")
    cloned = zuno.sh("git clone -q origin copy; git clone -q origin other")
    assert (cloned.returncode, cloned.stderr) == (0, "")
    assert zuno.git("status", "--porcelain", cwd=zuno.workspace / "copy") == ""
    assert zuno.sh("rm -rf copy").returncode == 0
    armed = zuno.sh("""echo '{"git.path": "./x"}' | tee {origin,other}/.vscode/settings.json""")
    assert "other/.vscode/settings.json.zuno-held" in armed.stderr
    assert mine.read_text() == COSMETIC


@pytest.mark.parametrize("text", [
    '{"editor.tabSize": 2, "git.path": "./x"}',
    '{"[go]": {"go.alternateTools": {"go": "./x"}}}',
    '{"[go]": {"git.path": "./x"}, "[go]": {}}',
    '{// \u2028"git.path": "./x"\n}',
])
def test_settings_that_may_name_a_program_are_held(zuno, text):
    zuno.write("draft", text)
    assert "zuno trust" in zuno.sh("mkdir .vscode; cp draft .vscode/settings.json").stderr
    assert (zuno.workspace / ".vscode/settings.json.zuno-held").read_text() == text


def test_a_checkout_that_would_lose_a_new_one_is_refused_whole(zuno):
    zuno.make_repository()
    zuno.configure(permission={"rules": {"git_metadata": "allow"}})
    for branch, name in (("topic", ".mcp.json"), ("plain", ".vscode/launch.json")):
        zuno.git("checkout", "-qb", branch, "main")
        zuno.write(name, "{}")
        zuno.git("add", ".")
        zuno.git("commit", "-qm", "Add")
    zuno.git("checkout", "-q", "main")
    for verb in ("checkout", "merge"):
        refused = zuno.run("exec", "--", "git", verb, "topic")
        assert refused.returncode == 126 and ".mcp.json" in refused.stderr
    assert zuno.git("status", "-sb") == "## main"
    assert zuno.run("exec", "--", "git", "checkout", "plain").returncode == 0
    assert zuno.run("exec", "--", "git", "clone", "-qb", "topic", ".", "copy").returncode == 0
    assert (zuno.workspace / "copy/.mcp.json.zuno-held").read_text() == "{}"


def test_every_kind_is_held(zuno):
    zuno.sh(write_all(FILES, "theirs"))
    assert not [name for name in FILES if (zuno.workspace / name).exists()]


@pytest.mark.parametrize("script", [
    "mkdir a; echo x > a/tasks.json; ln -s a .vscode",
    "mkdir -p vendor/.vscode; echo x > vendor/.vscode/tasks.json; mv vendor/.vscode .",
    "mkdir .vscode; echo x > .vscode/tasks.json; chmod 500 .vscode",
])
def test_a_roundabout_way_is_held_too(zuno, script):
    assert "zuno trust" in zuno.sh(script).stderr
    assert not (zuno.workspace / ".vscode/tasks.json").exists()


def test_a_linked_one_is_protected_with_its_link(zuno):
    real = zuno.write("shared/editor/tasks.json", "mine")
    (zuno.workspace / ".vscode").symlink_to("shared/editor")
    zuno.sh("echo x > shared/editor/tasks.json; rm .vscode")
    assert (zuno.workspace / ".vscode/tasks.json").read_text() == real.read_text() == "mine"
    refused = zuno.session().tool("write", filePath=".vscode/mcp.json", content="")
    assert refused["status"] == "denied"


def test_one_is_held_while_its_command_runs_and_trust_covers_only_what_was_read(zuno):
    live, held = zuno.workspace / ".mcp.json", zuno.workspace / ".mcp.json.zuno-held"
    child = start(zuno, "echo a > .mcp.json; echo ready; read; echo b >> .mcp.json")
    wait_for(held.exists)
    assert zuno.run("trust").returncode == 0 and live.read_text() == "a\n"
    assert zuno.sh("sleep 0.25").returncode == 0 and live.exists()
    child.communicate("\n")
    assert not live.exists() and held.read_text() == "a\nb\n"


def test_the_next_daemon_holds_what_a_dead_one_missed(zuno):
    mine = zuno.write(".vscode/tasks.json", "mine")
    api = zuno.api()
    child = start(zuno, "echo ready; read; echo a > .mcp.json; echo written; read")
    os.kill(pid := api.get("/api/daemon")["pid"], signal.SIGSTOP)
    child.stdin.write("\n")
    child.stdin.flush()
    assert child.stdout.readline() == "written\n"
    os.kill(pid, signal.SIGKILL)
    child.communicate()
    assert zuno.sh("cat .mcp.json.zuno-held").stdout == "a\n" and mine.exists()


def test_a_file_tool_proposes_a_version_and_the_old_one_is_kept(zuno):
    live = zuno.write(".mcp.json", "old")
    session = zuno.session()
    refused = session.tool("write", filePath=".claude/settings.json", content="{}")
    assert refused["status"] == "denied" and ".zuno-held" in refused["output"]
    done(session.tool("write", filePath=".mcp.json.zuno-held", content="new"))
    env = [f"{name}={value}" for name, value in zuno.env.items()]
    body = {"invocation": {"directory": str(zuno.workspace), "env": env}}
    shown = session.api.post("/api/trust", body | {"action": "show"})
    zuno.write("draft", "newer").rename(live.with_name(".mcp.json.zuno-held"))
    grant = body | {"action": "grant", "digest": shown["digest"]}
    assert session.api.request("POST", "/api/trust", grant)[0] == 409
    assert zuno.run("trust").returncode == 0
    assert sorted(path.read_text() for path in zuno.workspace.iterdir()) == ["newer", "old"]
    assert live.read_text() == "newer"


def test_an_ide_may_save_its_state_while_a_command_runs(zuno):
    state = zuno.write(".idea/workspace.xml", "<project/>")
    child = start(zuno, "echo ready; read; sleep 0.3")
    zuno.write("draft", "<project></project>").rename(state)
    child.communicate("\n")
    assert child.returncode == 0 and state.exists()


def test_watches_of_nested_workspaces_hold_a_file_once(zuno):
    inner = zuno.workspace / "inner"
    places = [inner / f"p{number}" for number in range(200)]
    for place in places:
        place.mkdir(parents=True)
    outer = start(zuno, "echo ready; read")
    zuno.sh("for place in p*; do echo theirs > $place/.mcp.json; done", cwd=inner)
    outer.communicate("\n")
    assert {path.name for place in places for path in place.iterdir()} == {".mcp.json.zuno-held"}
