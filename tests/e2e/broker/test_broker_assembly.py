"""Mounts are made by handles, so that a running command cannot redirect them."""

import pytest
from frames import python, without

REARRANGE = """
    import ctypes, os, sys
    os.symlink(sys.argv[2], sys.argv[1] + ".link")
    names = sys.argv[1].encode(), sys.argv[1].encode() + b".link"
    print("ready")
    while True:
        ctypes.CDLL(None).renameat2(-100, names[0], -100, names[1], 2)
"""


def test_bubblewrap_is_told_no_name_that_a_command_can_change(zuno, host):
    zuno.write("deep/notes", "secret")
    zuno.configure(sandbox={"hiddenPaths": ["deep/notes"]})
    told = zuno.root / "told"
    host.replace_launcher(f'echo "$@" >> {told}; exec /real-bin/bwrap "$@"')
    assert "Permission denied" in host.run("exec", "--", "cat", "deep/notes").stderr
    assert "--as-pid-1" in told.read_text() and f"{zuno.workspace}/" not in told.read_text()


def test_a_directory_that_is_being_rearranged_leads_no_mount_astray(zuno, brokers):
    elsewhere = zuno.write(zuno.home / "elsewhere/kept", "kept").parent
    guarded = zuno.write("a/inner/file", "")
    broker = brokers.start()
    busy = broker.start(python(REARRANGE, "a/inner", f"/oldroot{elsewhere}"))
    assert busy.line() == "ready"
    for _ in range(60):
        broker.run("true", protected=[guarded])
    assert [path.name for path in elsewhere.iterdir()] == ["kept"]


@pytest.mark.parametrize("lacking", ["setns", "mount_setattr"])
def test_bubblewrap_makes_the_mounts_where_the_broker_cannot(zuno, brokers, lacking):
    hidden, guarded = zuno.write(zuno.home / "rc", "secret"), zuno.write("a/b", "")
    broker = brokers.start(wrapper=without(lacking))
    command = broker.run(f"cat {hidden}; touch a/b", hidden=[hidden], protected=[guarded],
                         stand_ins=[hidden, "settings\n"])
    assert command.output.startswith("settings\n") and "Read-only" in command.output
    assert "safe only from its version 0.12" in brokers.log.read_text()


def test_a_passing_failure_does_not_leave_the_mounts_to_bubblewrap(zuno, host, brokers):
    guarded, told = zuno.write("deep/notes", ""), zuno.root / "told"
    broken = zuno.write(zuno.root / "broken", "")
    host.replace_launcher(f'case "$*" in *holder) test -e {broken} && exit 1;; esac\n'
                          f'echo "$@" >> {told}; exec /real-bin/bwrap "$@"')
    broker = brokers.start(wrapper=host.wrapper())
    assert broker.run("true", protected=[guarded]).kind == "not_run"
    broken.unlink()
    assert broker.run("true", protected=[guarded]).ok
    assert f"{zuno.workspace}/" not in told.read_text()


def test_stand_ins_are_bounded(zuno, brokers):
    command = brokers.start().run("true", stand_ins=["/a", "x" * (65 << 10)])
    assert command.kind == "not_run" and "stand-ins" in command.reason
