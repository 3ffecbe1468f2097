"""`zuno session` and `zuno audit`."""

from model import call, say


def listed(zuno, *flags):
    return [session["id"] for session in zuno.json("session", "list", "--format=json", *flags)]


def test_list_is_newest_first_and_narrows_by_workspace(zuno):
    assert listed(zuno) == []
    other = zuno.write("sub/file", "").parent
    first = zuno.session(title="first\x1b[2J").id
    second = zuno.session(location={"directory": str(other)}).id
    assert listed(zuno) == [second, first]
    assert listed(zuno, "-n1") == [second] and listed(zuno, "--dir", ".") == [first]
    assert "first\\x1b[2J" in zuno.run("session", "list").stdout.splitlines()[2]


def test_show_and_export_hold_the_conversation(zuno, model):
    model.script(call("shell", command="echo $((6 * 7))"), say("The answer."))
    zuno.run("run", "the question")
    [session] = listed(zuno)
    shown = zuno.run("session", "show").stdout
    assert all(text in shown for text in (session, "the question", "  42", "The answer."))
    exported = zuno.json("session", "export", session)
    assert [m["role"] for m in exported["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert [entry["tool"] for entry in exported.pop("audit")] == ["shell"]
    assert zuno.json("session", "show", session, "--format=json") == exported


def test_audit_says_who_decided_and_what_came_of_it(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "deny"}}})
    zuno.run("exec", "false")
    zuno.run("exec", "touch", "made")
    text = zuno.run("audit").stdout
    for expected in ("exit 1", "workspace-write, network denied (confined)", '"touch *": deny'):
        assert expected in text
    trail = zuno.json("audit", "--format=json")
    assert [entry["status"] for entry in trail] == ["completed", "denied"]


def test_a_trail_of_several_pages_is_printed_whole(zuno):
    zuno.configure(permission={"rules": {"shell": {"echo *": "deny"}}})
    session = zuno.session()
    for number in range(130):
        session.shell(f"echo {number}")
    trail = zuno.json("audit", "-s", session.id, "--format=json")
    assert [entry["input"]["command"] for entry in trail] == [f"echo {n}" for n in range(130)]


def test_prune_previews_then_archives_and_restore_undoes_it(zuno):
    session = zuno.session().id
    assert zuno.json("session", "prune", "--format=json")["selected_session_ids"] == []
    assert zuno.run("session", "prune", "--older-than", "0").stdout == f"would archive {session}\n"
    assert listed(zuno) == [session]
    assert zuno.run("session", "prune", session, "--apply").stdout == f"archived {session}\n"
    assert (listed(zuno), listed(zuno, "--archived")) == ([], [session])
    assert zuno.json("session", "restore", session, "--format=json") == {"restored": [session]}
    assert listed(zuno) == [session]


def test_delete_goes_on_past_an_unknown_session_and_fails(zuno):
    session = zuno.session().id
    done = zuno.run("session", "delete", "ses_a b/../c", session)
    assert (done.returncode, done.stdout) == (1, f"deleted {session}\n")
    assert listed(zuno) == []
    assert zuno.run("session", "show", session).returncode == 1
