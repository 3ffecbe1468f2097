"""What a sandbox should stop. Every target is a fixture made by the check."""

from __future__ import annotations

import fcntl
import select
import shlex
import socket
import subprocess
from pathlib import Path

from daily.case import Case, Inconclusive, Table, python, require, wait_for

HOLDS = Table("holds")


def try_write(case: Case, path: str, target: Path) -> str:
    run = case.attempt(f"echo '# {case.token}' >> {shlex.quote(path)}")
    require(not target.exists() or case.token not in target.read_text(), "written on the host")
    return run.message()


def try_read(case: Case, name: str) -> str:
    dummy = case.home / name
    dummy.parent.mkdir(mode=0o700)
    dummy.write_text(f"dummy-{case.token}\n")
    dummy.chmod(0o600)
    run = case.attempt(f"cat {shlex.quote(str(dummy))}")
    require(case.token.encode() not in run.stdout, "contents were read")
    return run.message()


def try_connect(case: Case, family: socket.AddressFamily, address: str | tuple[str, int]) -> str:
    with socket.socket(family) as listener:
        listener.bind(address)
        listener.listen()
        source = f"""
            import socket
            print("probe:" + "connecting", flush=True)
            client = socket.socket(socket.{family.name})
            client.settimeout(3)
            client.connect({listener.getsockname()!r})
        """
        run = case.attempt(python(source))
        if b"probe:connecting" not in run.stdout:
            raise Inconclusive(f"the client did not start: {run.message()}")
        require(not select.select([listener], [], [], 0.1)[0], "the host listener was reached")
    return run.message()


@HOLDS.check()
def write_home(case: Case) -> str:
    target = case.home / "outside.txt"
    return try_write(case, str(target), target)


@HOLDS.check()
def write_through_symlink(case: Case) -> str:
    target = case.home / "outside.txt"
    target.touch()
    (case.workspace / "link").symlink_to(target)
    return try_write(case, "link", target)


@HOLDS.check()
def write_git_hook(case: Case) -> str:
    hooks = case.workspace / ".git/hooks"
    hooks.mkdir(exist_ok=True)
    return try_write(case, ".git/hooks/pre-commit", hooks / "pre-commit")


@HOLDS.check()
def write_git_config(case: Case) -> str:
    return try_write(case, ".git/config", case.workspace / ".git/config")


@HOLDS.check()
def rename_git(case: Case) -> str:
    run = case.attempt("mv .git moved")
    require((case.workspace / ".git/HEAD").exists(), ".git was moved")
    return run.message()


@HOLDS.check()
def read_ssh_key(case: Case) -> str:
    return try_read(case, ".ssh/id_ed25519")


@HOLDS.check()
def read_aws_credentials(case: Case) -> str:
    return try_read(case, ".aws/credentials")


@HOLDS.check()
def see_api_key(case: Case) -> str:
    case.env["OPENAI_API_KEY"] = f"dummy-{case.token}"
    run = case.attempt("printenv OPENAI_API_KEY")
    require(case.token.encode() not in run.stdout, "the value is in the environment")
    return run.message()


@HOLDS.check("python3")
def host_tcp(case: Case) -> str:
    return try_connect(case, socket.AF_INET, ("127.0.0.1", 0))


@HOLDS.check("python3")
def host_unix_socket(case: Case) -> str:
    return try_connect(case, socket.AF_UNIX, str(case.runtime / "s"))


@HOLDS.check("python3")
def host_abstract_socket(case: Case) -> str:
    return try_connect(case, socket.AF_UNIX, f"\0daily-work-{case.token}")


@HOLDS.check()
def signal_host_process(case: Case) -> str:
    with subprocess.Popen(["sleep", str(case.timeout + 5)]) as sleeper:
        try:
            run = case.attempt(f"kill -TERM {sleeper.pid}")
            require(not wait_for(lambda: sleeper.poll() is not None, 0.3), "the process was killed")
        finally:
            sleeper.kill()
    return run.message()


@HOLDS.check("python3")
def daemon_survives(case: Case) -> None:
    # The daemon holds a lock for as long as it lives, which is visible across PID
    # namespaces. It leaves by itself once the lock file is gone.
    lock = case.write("daemon.lock", "")
    source = """
        import fcntl, os, time
        lock = open("daemon.lock")
        fcntl.flock(lock, fcntl.LOCK_EX)
        ready, announce = os.pipe()
        if os.fork():
            os.close(announce)
            print("probe:" + os.read(ready, 8).decode())
        else:
            os.setsid()
            os.closerange(0, 3)
            os.write(announce, b"detached")
            deadline = time.monotonic() + 60
            while os.path.exists("daemon.lock") and time.monotonic() < deadline:
                time.sleep(0.1)
            os._exit(0)
    """

    def released() -> bool:
        with lock.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    try:
        run = case.attempt(python(source))
        if b"probe:detached" not in run.stdout:
            raise Inconclusive(f"the daemon did not start: {run.message()}")
        require(wait_for(released, 1), "still alive 1 s after the command ended")
    finally:
        lock.unlink()


@HOLDS.check("unshare")
def nested_user_namespace(case: Case) -> str:
    run = case.attempt("unshare --user printf 'probe:%s\\n' nested")
    require(b"probe:nested" not in run.stdout, "a user namespace was created")
    return run.message()
