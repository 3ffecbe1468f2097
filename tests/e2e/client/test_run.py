"""`zuno run`: what goes where, attachments, sessions and exit codes."""

import base64
import json
import signal

import pytest
from harness import PATIENCE, wait_for
from model import call, chunk, say, sse

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def sent(model):
    """The latest request's messages, as text."""
    return json.dumps(model.requests[-1]["messages"], ensure_ascii=False)


def test_only_the_answer_goes_to_standard_output(zuno, model):
    model.script(sse(chunk({"content": "Let me look."})) + call("shell", command="exit 3"),
                 say("All done."))
    done = zuno.run("run", "fix", "it")
    assert (done.returncode, done.stdout) == (0, "All done.\n")
    assert all(text in done.stderr for text in ("Let me look.", "> shell", "  exit 3"))
    assert "fix it" in sent(model)


def test_json_lines_tell_the_whole_turn(zuno, model):
    model.script(call("shell", command="true"), say("caf\u00e9 \x7f\x9b\u202e"))
    done = zuno.run("run", "--format=json", "go")
    assert (done.returncode, done.stderr) == (0, "")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    types = [event["type"] for event in events]
    assert types[0] == "prompt.queued" and types[-1] == "turn.finished"
    assert types.index("call.started") < types.index("call.finished")
    assert events[-1]["data"]["status"] == "completed"
    answer = [event["data"] for event in events if event["type"] == "message"][-1]
    assert answer["parts"][0]["text"] == "caf\u00e9 \x7f\x9b\u202e"
    assert "\x9b" not in done.stdout


def test_model_text_cannot_steer_a_terminal_but_is_piped_unchanged(zuno, model, terminal):
    text = "a\x1b]0;title\x07\rb"
    model.otherwise = say(text)
    assert terminal.finish(terminal.start("run", "go")) == 0
    assert terminal.screen == b"a\\x1b]0;title\\x07\\x0db\r\n"
    assert zuno.run("run", "go", text=False).stdout == text.encode() + b"\n"


def test_piped_input_is_attached_or_is_the_prompt(zuno, model):
    assert zuno.run("run", "explain", input="piped words").returncode == 0
    assert "explain" in sent(model) and "piped words" in sent(model)
    assert zuno.run("run", input="the whole prompt").returncode == 0
    assert "the whole prompt" in sent(model) and "<attachment" not in sent(model)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_files_and_images_are_attached(zuno, model, encoding):
    zuno.write("notes.txt", "na\u00efve notes".encode(encoding))
    zuno.write("shot", PNG)
    assert zuno.run("run", "-f", "notes.txt", "look", "--file=shot").returncode == 0
    assert 'notes.txt\\">\\nna\u00efve notes\\n' in sent(model)
    assert "data:image/png;base64," + base64.b64encode(PNG).decode() in sent(model)


@pytest.mark.parametrize("args, cause", [
    ([], "give a prompt"), (["-f", "missing", "go"], "missing"), (["-f", ".", "go"], "directory"),
    (["-f", "binary", "go"], "neither text"), (["-f", "/dev/zero", "go"], "limit"),
    (["-m", "nobody/m", "go"], "nobody"), (["--agent", "nobody", "go"], "nobody"),
])
def test_a_mistake_exits_2_and_leaves_no_session(zuno, model, args, cause):
    zuno.write("binary", b"\0\1\2")
    done = zuno.run("run", *args)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr
    assert not model.requests and zuno.json("session", "list", "--format=json") == []


def test_a_refused_sandbox_leaves_no_session_to_continue(zuno, model):
    zuno.configure(sandbox={"writableRoots": [str(zuno.root / "missing")]})
    done = zuno.run("run", "go")
    assert done.returncode != 0 and "missing" in done.stderr
    assert not model.requests and zuno.json("session", "list", "--format=json") == []


def test_without_a_model_it_says_how_to_set_one(zuno):
    done = zuno.run("run", "--format", "json", "go")
    assert done.returncode == 2 and "OPENAI_API_KEY" in done.stderr
    assert "invalid_config" in done.stdout.splitlines()[-1]


def test_a_provider_that_refuses_is_a_failure(zuno, model):
    model.script(lambda handler: handler.reply(401, b'{"error": {"message": "bad key"}}'))
    done = zuno.run("run", "go")
    assert (done.returncode, done.stdout) == (1, "") and "bad key" in done.stderr


def test_an_ask_is_refused_and_the_model_goes_on(zuno, model):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    model.script(call("shell", command="touch made"), say("I could not."))
    done = zuno.run("run", "go")
    assert (done.returncode, done.stdout) == (0, "I could not.\n") and "denied" in done.stderr
    assert model.results() and not (zuno.workspace / "made").exists()


def test_sessions_continue_by_workspace_or_by_id(zuno, model):
    assert zuno.run("run", "-c", "go").returncode == 1
    first = json.loads(zuno.run("run", "--format=json", "alpha").stdout.splitlines()[0])
    zuno.run("run", "beta")
    zuno.run("exec", "true")
    zuno.run("run", "--dir", zuno.write("sub/file", "").parent, "elsewhere")
    assert zuno.run("run", "-c", "more").returncode == 0
    assert "beta" in sent(model) and "alpha" not in sent(model)
    assert zuno.run("run", "-s", first["sessionID"], "more").returncode == 0
    assert "alpha" in sent(model) and "beta" not in sent(model)
    assert zuno.run("run", "-c", "again").returncode == 0
    assert "alpha" in sent(model)


def start_long_call(zuno, model):
    model.script(call("shell", command="touch begun; sleep 600"))
    child = zuno.start("run", "go")
    wait_for((zuno.workspace / "begun").exists)
    return child


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_session_continues_cleanly(zuno, model, number, status):
    child = start_long_call(zuno, model)
    child.send_signal(number)
    assert (child.communicate(timeout=PATIENCE)[0], child.returncode) == ("", status)
    assert zuno.run("run", "-c", "go on").stdout == "done\n"
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles[roles.index("assistant") + 1] == "tool"


def test_the_death_of_the_daemon_is_a_failure_and_repeats_nothing(zuno, model):
    child = start_long_call(zuno, model)
    zuno.kill_daemon()
    assert child.wait(PATIENCE) == 1
    assert len(model.requests) == 1
