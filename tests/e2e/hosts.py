"""Playing a host whose bubblewrap or kernel is not in order, in private namespaces."""

import json
import shutil
import subprocess
from pathlib import Path

from harness import PASSWORD, PATIENCE, ZUNO, Server

BWRAP = "/usr/bin/bwrap"


def mirror(directory, without):
    """Options that show a directory's entries, but for one."""
    for entry in Path(directory).iterdir():
        if entry.is_symlink():
            yield from ("--symlink", str(entry.readlink()), str(entry))
        elif entry.name != without:
            yield from ("--dev-bind", str(entry), str(entry))


class Host:
    """The test's user is root there, and so owns the way to a /usr/bin that the test can change."""

    def __init__(self, account):
        self.account = account
        self.bin = account.root / "bin"
        self.launcher = self.bin / "bwrap"
        self.bin.mkdir(mode=0o755)
        for program in ("bash", "cat", "cp", "env", "setarch", "sh", "sleep", "touch", "true"):
            (self.bin / program).symlink_to(f"/real-bin/{program}")
        shutil.copy(BWRAP, self.launcher)
        self.options = []
        self.prefix = []

    def replace_launcher(self, script):
        self.launcher.write_text(f"#!/bin/sh\n{script}\n")

    def set_kernel(self, name, value):
        """Replace /proc/sys/kernel with what programs need of it, and this setting."""
        directory = self.account.root / "kernel"
        for kept in ("cap_last_cap", "overflowgid", "overflowuid"):
            self.account.write(directory / kept, Path("/proc/sys/kernel", kept).read_text())
        self.account.write(directory / name, value + "\n")
        self.options += ["--bind", str(directory), "/proc/sys/kernel"]

    def wrapper(self):
        """The words that run a program on this host."""
        return [
            *(BWRAP, "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"),
            *mirror("/", "usr"),
            *mirror("/usr", "bin"),
            *("--bind", "/usr/bin", "/real-bin", "--bind", str(self.bin), "/usr/bin"),
            *self.options,
            *("--", *self.prefix),
        ]

    def script(self, script, *args, env=None):
        """Run a script in which `zuno` is the client, and stop its daemon."""
        wrapped = f'zuno() {{ {ZUNO} "$@"; }}\n{script}\nstatus=$?; zuno daemon stop; exit $status'
        return subprocess.run(
            [*self.wrapper(), "bash", "-c", wrapped, "bash", *args],
            cwd=self.account.workspace,
            env=self.account.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def run(self, *args, env=None):
        return self.script('zuno "$@"', *args, env=env)

    def serve(self, *args):
        """Start `zuno serve` there, on a free port."""
        env = {"ZUNO_SERVER_PASSWORD": PASSWORD}
        child = self.account.start("serve", "--port=0", *args, env=env, wrapper=self.wrapper())
        return Server(child, PASSWORD)

    def report(self, *args):
        """The exit status and the report of `zuno debug sandbox`."""
        done = self.run("debug", "sandbox", *args)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)
