"""What commands leave in the data directory is bounded, and the model is told what is gone."""

import contextlib
import os
import shutil
import sqlite3
import time

from harness import Session, done, failed, sleeper, wait_for
from small_disk import SmallDisk

MIB = 1 << 20


def saved_bytes(directory):
    return sum(path.stat().st_size for path in directory.glob("sessions/*/output/*"))


def read(session, task, cursor=0):
    return session.tool("bg", action="output", taskID=task, cursor=cursor)


def test_noisy_commands_share_one_cap_and_the_oldest_gives_way(zuno):
    sessions = [zuno.session() for _ in range(4)]
    tasks = [s.shell("echo first; head -c 70M /dev/zero; echo last")["taskID"] for s in sessions]
    assert 128 * MIB < saved_bytes(zuno.data_dir) < 193 * MIB
    assert "dropped to make room" in failed(read(sessions[0], tasks[0]))
    assert "has no output" in failed(read(sessions[0], tasks[1]))
    assert done(read(sessions[3], tasks[3])).startswith("first\n")
    assert "last\n" in done(read(sessions[3], tasks[3], 70 * MIB))

    sessions[3].api.data("DELETE", sessions[3].path)
    zuno.session().shell("head -c 60M /dev/zero")
    assert done(read(sessions[1], tasks[1])).startswith("first\n")


def test_a_long_output_keeps_its_start_and_its_end_under_true_cursors(zuno):
    zuno.configure(sandbox={"limits": {"outputBytes": 100_001}})
    whole = "".join(f"{n}\n" for n in range(1, 200_001))
    session = zuno.session()
    task = session.shell("seq 200000", background=True)["taskID"]
    session.tool("bg", action="wait", taskID=task)
    zuno.kill_daemon()
    session = Session(zuno.api(), session.id)
    page, kept, gaps = {"cursor": 0, "more": True}, 0, 0
    while page["more"]:
        page = read(session, task, page["cursor"])
        text = done(page).rpartition("\n[")[0]
        if "were dropped" in text:
            text, gaps = text.partition("]\n")[2], gaps + 1
        assert text and whole[:page["cursor"]].endswith(text)
        kept += len(text)
    assert (page["cursor"], kept, gaps) == (len(whole), 100_001, 1)


def test_what_an_earlier_version_saved_goes_only_when_its_room_is_needed(zuno):
    session = zuno.session()
    zuno.run("daemon", "stop")
    tasks = [f"call_{n:026x}" for n in range(4)]
    for age, task in enumerate(reversed(tasks)):
        path = zuno.write(zuno.data_dir / "sessions" / session.id / "output" / task, "old output")
        os.truncate(path, 90 * MIB)
        os.utime(path, (time.time() - 60 * age,) * 2)
    session = Session(zuno.api(), session.id)
    session.shell("echo short")
    assert all(done(read(session, task)).startswith("old output") for task in tasks)
    session.shell("seq 100000")
    assert [read(session, task)["status"] for task in tasks] == ["failed"] * 2 + ["completed"] * 2


def test_output_leaves_a_small_disk_room_and_noisy_servers_leave_some_for_others(zuno):
    with contextlib.closing(SmallDisk(zuno, zuno.data_dir, "64m")) as disk:
        session = zuno.session(disk.api())
        for number in range(3):
            session.shell(f"head -c 30M /dev/zero; touch {number}; {sleeper()[0]}", background=True)
            wait_for((zuno.workspace / str(number)).exists)
        result = session.shell("seq 30000")
        assert "were kept" not in done(result)
        assert "\n15000\n" in done(read(session, result["taskID"], 70_000))
        assert disk.free_bytes() > 40 * MIB


def test_the_tmp_of_a_forgotten_session_is_emptied(zuno):
    gone = zuno.home / "gone"
    gone.mkdir()
    cases = [(zuno.workspace, 8, True), (gone, 1, True), (gone, 8, False),
             (zuno.workspace, 31, False)]
    sessions = [zuno.session(location={"directory": str(place)}) for place, _, _ in cases]
    for session in sessions:
        done(session.shell("mkdir /tmp/dir && touch /tmp/dir/file && chmod 500 /tmp/dir"))
    zuno.run("daemon", "stop")
    shutil.rmtree(gone)
    with contextlib.closing(sqlite3.connect(zuno.data_dir / "zuno.db")) as database, database:
        for session, (_, days, _) in zip(sessions, cases):
            database.execute("UPDATE session SET updated = updated - ? WHERE id = ?",
                             (days * 86_400 * 10**6, session.id))
    api = zuno.api()
    # os.walk bears with directories that vanish meanwhile.
    wait_for(lambda: sum("file" in files for _, _, files in os.walk(zuno.data_dir)) == 2, 10)
    assert [(zuno.data_dir / "sessions" / session.id / "tmp/dir").exists()
            for session in sessions] == [kept for _, _, kept in cases]
    assert done(Session(api, sessions[3].id).shell("touch /tmp/new && ls /tmp")) == "new\n"
