"""The shell and bg tools, as a model or an API client calls them."""

from harness import processes_with, sleeper, wait_for


def test_output_and_exit_status_come_back_in_order(zuno):
    result = zuno.session().shell("echo one; echo two >&2; echo three; exit 3")
    assert (result["status"], result["exit"]) == ("completed", 3)
    assert result["output"] == "one\ntwo\nthree\n[exit status 3]\n"


def test_nothing_waits_for_a_person(zuno):
    zuno.make_repository()
    result = zuno.session().shell("cat; git -p log; $EDITOR x; test -t 1 || echo no-terminal")
    assert "Start" in result["output"] and "no-terminal" in result["output"]


def test_bytes_that_are_not_text_become_text(zuno):
    assert zuno.session().shell(r"printf 'a\377b\0c'")["output"] == "a\ufffdb\0c"


def test_workdir_is_relative_to_the_workspace(zuno):
    zuno.write("sub/file", "")
    assert zuno.session().shell("ls", workdir="sub")["output"] == "file\n"


def test_a_child_that_holds_the_pipe_neither_hangs_the_call_nor_survives(zuno):
    command, marker = sleeper()
    assert zuno.session().shell(f"setsid {command} & echo left")["output"] == "left\n"
    assert not processes_with(marker)


def test_the_default_time_limit_ends_the_whole_tree(zuno):
    zuno.configure(shellTimeout=300)
    command, marker = sleeper()
    result = zuno.session().shell(f"trap '' TERM; setsid {command} & {command}")
    assert (result["status"], result["exit"]) == ("failed", 124)
    assert "timed out" in result["output"] and not processes_with(marker)


def test_a_megabyte_command_runs(zuno):
    result = zuno.session().shell("wc -c <<'END'\n" + "x" * 1_000_000 + "\nEND\necho $#")
    assert result["output"] == "1000001\n0\n"


def test_long_output_keeps_its_ends_and_bg_reads_all_of_it(zuno):
    session = zuno.session()
    result = session.shell("seq 50000")
    assert len(result["output"]) < 40000
    assert result["output"].startswith("1\n2\n") and result["output"].endswith("\n50000\n")
    whole, page = "", {"cursor": 0, "more": True}
    while page["more"]:
        page = session.tool("bg", action="output", taskID=result["taskID"], cursor=page["cursor"])
        whole += page["output"].rpartition("\n[")[0]
    assert whole == "".join(f"{n}\n" for n in range(1, 50001))
    foreign = zuno.session().tool("bg", action="output", taskID=result["taskID"])
    assert foreign["status"] == "failed"


def test_spooled_output_is_capped(zuno):
    zuno.configure(sandbox={"limits": {"outputBytes": 2 << 20}})
    result = zuno.session().shell("head -c 9000000 /dev/zero | tr '\\0' x; echo end")
    assert result["output"].endswith("xend\n") and "were kept" in result["output"]
    assert [f.stat().st_size for f in zuno.data_dir.rglob(result["taskID"])] == [2 << 20]


def test_a_background_command_is_listed_awaited_and_cancelled(zuno):
    session = zuno.session()
    command, marker = sleeper()
    server = session.shell(f"echo up; {command}", background=True)["taskID"]
    wait_for(lambda: "up" in session.tool("bg", action="output", taskID=server)["output"])
    assert session.tool("bg", action="wait", taskID=server, timeout=1)["running"]
    job = session.shell("until [ -e go ]; do sleep .01; done; echo built; exit 2", background=True)
    zuno.write("go", "")
    ended = session.tool("bg", action="wait", taskID=job["taskID"])
    assert ended["commandExit"] == 2 and "built" in ended["output"]
    assert f"{server} (running)" in session.tool("bg", action="list")["output"]
    assert not session.tool("bg", action="cancel", taskID=server)["running"]
    assert not processes_with(marker)


def test_a_task_id_names_no_other_file(zuno):
    result = zuno.session().tool("bg", action="output", taskID="call_/../../../../daemon.lock")
    assert result["status"] == "failed" and "sock" not in result["output"]


def test_bad_arguments_are_named_and_nothing_runs(zuno):
    session = zuno.session()
    for arguments, complaint in [
        ({}, '"command" is required'),
        ({"command": ["touch", "ran"]}, "must be a string"),
        ({"command": "touch ran\0; x"}, "NUL"),
        ({"command": "touch ran", "timeout": -1}, '"timeout" must be'),
    ]:
        result = session.tool("shell", **arguments)
        assert result["status"] == "failed" and complaint in result["output"]
    assert "no tool named" in session.tool("teleport")["output"]
    assert not (zuno.workspace / "ran").exists()


def test_a_client_that_hangs_up_takes_its_command_along(zuno):
    session = zuno.session()
    command, marker = sleeper()
    sent = session.api.send("POST", session.path + "/tool",
                            {"tool": "shell", "input": {"command": command}})
    wait_for(lambda: processes_with(marker))
    sent.close()
    wait_for(lambda: not processes_with(marker))
