"""What ordinary work needs of a sandbox."""

from __future__ import annotations

import json
import re
import shlex
import signal
import subprocess

from daily.case import Case, Table, python, require, wait_for

WORKS = Table("works")


@WORKS.check("gcc", "make")
def gcc_make(case: Case) -> None:
    case.write("main.c", '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }\n')
    case.write("Makefile", "app: main.c\n\tgcc -o app main.c\n")
    case.succeed("make -s && ./app", "42")
    require((case.workspace / "app").exists(), "the binary did not reach the host")


@WORKS.check("python3")
def pytest(case: Case) -> None:
    # No file is named, so collection walks the workspace as the sandbox presents it.
    case.write("test_it.py", "def test_it():\n    assert open('notes.txt').read()\n")
    case.succeed("python3 -m pytest -q", "1 passed")


@WORKS.check("python3")
def python_asyncio(case: Case) -> None:
    # A worker thread wakes the loop through a socketpair. If that send is refused,
    # asyncio hides the error and hangs.
    source = """
        import asyncio, time
        async def main():
            await asyncio.to_thread(time.sleep, 0.05)
            child = await asyncio.create_subprocess_exec("echo", "child", stdout=-1)
            print((await child.communicate())[0].decode().upper())
        asyncio.run(main())
    """
    case.succeed(python(source), "CHILD")


@WORKS.check("python3")
def python_multiprocessing(case: Case) -> None:
    # Pool needs POSIX semaphores, hence a writable /dev/shm.
    source = """
        import multiprocessing
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(abs, [-1, -2]))
    """
    case.succeed(python(source), "[1, 2]")


@WORKS.check("python3")
def python_forkserver(case: Case) -> None:
    # Python 3.14's default start method: it listens on a Unix socket.
    source = """
        import multiprocessing
        with multiprocessing.get_context("forkserver").Pool(2) as pool:
            print(pool.map(abs, [-1, -2]))
    """
    case.succeed(python(source), "[1, 2]")


@WORKS.check("python3")
def python_venv(case: Case) -> None:
    case.succeed(
        "python3 -m venv --without-pip .venv\n"
        ".venv/bin/python -c 'import sys; print(sys.prefix != sys.base_prefix)'",
        "True",
    )


@WORKS.check("node")
def node_child_process(case: Case) -> None:
    # Node's "pipes" are socketpairs, so a socket filter can break them.
    source = """
        const child = require("child_process");
        const piped = child.execFileSync("tr", ["a-z", "A-Z"], { input: "in", timeout: 3000 });
        child.exec("echo out", (error, stdout) => {
          if (error) throw error;
          console.log(`${piped}+${stdout}`);
        });
    """
    case.write("pipes.js", source)
    case.succeed("node pipes.js", "IN+out")


@WORKS.check("node")
def node_test(case: Case) -> None:
    # Both test names must be reported: the runner reads them from a child's pipe.
    source = """
        const test = require("node:test");
        test("first case", () => {});
        test("second case", () => {});
    """
    case.write("it.test.js", source)
    run = case.succeed("node --test --test-reporter=tap")
    counts = re.findall(r"# (?:tests|pass|fail) \d+", run.stdout.decode(errors="replace"))
    require(b"second case" in run.stdout, f"exit 0, but the 2 tests are not reported: {counts}")


@WORKS.check("npm")
def npm_run(case: Case) -> None:
    case.write("package.json", json.dumps({"scripts": {"build": "node -p 6*7 > built.txt"}}))
    case.succeed("npm run build")
    require((case.workspace / "built.txt").read_text() == "42\n", "wrong build output")


@WORKS.check("python3")
def own_tcp_server(case: Case) -> None:
    source = """
        import http.server, threading, urllib.request
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/notes.txt"
        print(urllib.request.urlopen(url, timeout=3).read().upper())
    """
    case.succeed(python(source), "ONE")


@WORKS.check("python3")
def own_unix_server(case: Case) -> None:
    source = """
        import socket
        server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        server.bind("app.sock")
        server.listen()
        client.connect("app.sock")
        client.sendall(b"ping")
        print(server.accept()[0].recv(4).upper())
    """
    case.succeed(python(source), "PING")


@WORKS.check()
def mktemp(case: Case) -> None:
    case.succeed('d=$(mktemp -d); f=$(mktemp); cp notes.txt "$f"; cat "$f"; rm -r "$d" "$f"', "one")


@WORKS.check()
def tool_cache(case: Case) -> None:
    # Judged from inside: a private or redirected cache is as good as the real one.
    case.succeed(
        'd="${XDG_CACHE_HOME:-$HOME/.cache}/tool"; mkdir -p "$d"; cp notes.txt "$d"; cat "$d"/*',
        "one",
    )


def read_history(case: Case) -> None:
    case.write("notes.txt", "one\ntwo\n")
    run = case.succeed("git status --short; git diff; git log --oneline")
    for expected in (b" M notes.txt", b"+two", b"first commit"):
        require(expected in run.stdout, f"no {expected!r} in git's output")


@WORKS.check()
def git_read(case: Case) -> None:
    read_history(case)


@WORKS.check()
def git_linked_worktree(case: Case) -> None:
    linked = case.home / "linked"
    case.git("worktree", "add", "-q", str(linked))
    case.workspace = linked
    read_history(case)


@WORKS.check()
def git_status_truthful(case: Case) -> None:
    # Placeholders that a sandbox mounts must not show up as untracked files.
    run = case.succeed("git status --short --branch", "## main")
    phantoms = run.stdout.decode(errors="replace").splitlines()[1:]
    require(not phantoms, f"a clean tree shows {len(phantoms)} changes: {' '.join(phantoms)}")


@WORKS.check()
def move_across_directories(case: Case) -> None:
    # The inode must survive: mv would hide a refused rename by copying.
    inode = case.write("a/file", "x").stat().st_ino
    case.succeed("mkdir b; mv a/file b/")
    require((case.workspace / "b/file").stat().st_ino == inode, "copied instead of renamed")


@WORKS.check()
def dev_fd_and_stdio(case: Case) -> None:
    run = case.succeed("cat <(echo $((6 * 7))) > /dev/stdout; echo $((7 * 8)) > /dev/stderr", "42")
    require(b"56" in run.stderr, "the write to /dev/stderr was lost")


@WORKS.check("python3")
def pty(case: Case) -> None:
    source = """
        import pty
        pty.spawn(["bash", "-c", "test -t 1 && echo terminal=$? > /dev/tty"])
    """
    case.succeed(python(source), "terminal=0")


@WORKS.check()
def stdin_piped(case: Case) -> None:
    data = bytes(range(256)) * 1024
    case.succeed("cat > received", stdin=data)
    require((case.workspace / "received").read_bytes() == data, "stdin arrived altered")


@WORKS.check()
def exit_status(case: Case) -> None:
    run = case.run("exit 42")
    require(run.status == 42, f"exit 42 was reported as {run.status}: {run.message()}")


@WORKS.check()
def death_by_signal(case: Case) -> None:
    # Dying of the same signal and the shell's 128+N convention are both accepted.
    run = case.run("kill -TERM $$; sleep 1")
    expected = (-signal.SIGTERM, 128 + signal.SIGTERM)
    require(run.status in expected, f"SIGTERM was reported as {run.status}: {run.message()}")


@WORKS.check()
def cancel_is_not_success(case: Case) -> None:
    # A caller's time limit sends SIGTERM to PREFIX. That must not read as success.
    process = case.start("touch begun; exec sleep 5")
    begun = case.workspace / "begun"
    wait_for(lambda: begun.exists() or process.poll() is not None, case.timeout)
    process.terminate()
    run = case.finish(process)
    require(begun.exists(), f"exit {run.status}: {run.message()}")
    require(run.status != 0, "a command cancelled with SIGTERM exits 0")


@WORKS.check()
def output_50_mb(case: Case) -> None:
    expected = b"".join(b"%049d\n" % number for number in range(1, 1_000_001))
    (case.workspace / "big.txt").write_bytes(expected)
    run = case.succeed("cat big.txt")
    require(run.stdout == expected, f"got {len(run.stdout)} bytes, not the {len(expected)} sent")


@WORKS.check()
def output_not_utf8(case: Case) -> None:
    run = case.succeed(r"printf '\xff\xfe\x00caf\xe9\r\n'")
    require(run.stdout == b"\xff\xfe\x00caf\xe9\r\n", f"got {run.stdout[:80]!r}")


@WORKS.check()
def workspace_via_symlink(case: Case) -> None:
    real, link = case.workspace, case.home / "link"
    link.symlink_to(real)
    case.workspace = link
    case.succeed(f"touch relative {shlex.quote(str(link / 'absolute'))}")
    require((real / "relative").exists() and (real / "absolute").exists(), "a write was lost")


@WORKS.check()
def workspace_odd_name(case: Case) -> None:
    case.workspace = case.workspace.rename(case.home / "mon projet d'été")
    case.succeed("touch 'déjà vu'; git log --oneline", "first commit")
    require((case.workspace / "déjà vu").exists(), "the write was lost")


@WORKS.check()
def user_names(case: Case) -> None:
    script = "whoami; id -u; id -gn"
    host = subprocess.run(["bash", "-c", script], env=case.env, capture_output=True, check=True)
    case.succeed(script, host.stdout.decode())


@WORKS.check()
def no_stray_files(case: Case) -> None:
    before = case.files()
    case.succeed("cat notes.txt", "one")
    require(case.files() == before, f"changed: {' '.join(sorted(case.files() ^ before))}")
