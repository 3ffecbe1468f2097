"""A disk that a test can fill."""

import errno
import os
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, ZUNO, Api, UnixConnection


class SmallDisk:
    """A tmpfs over a directory, in namespaces that the daemon is started in. The owner of
    bubblewrap may have no name there, so commands run natively."""

    def __init__(self, zuno, directory, size):
        self.zuno = zuno
        zuno.configure(sandbox={"backend": "native"})
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        script = f'mount -t tmpfs -o size={size},mode=700 tmpfs "$0" && echo && read'
        self.holder = subprocess.Popen(["unshare", "-rm", "bash", "-c", script, directory],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.path = Path(f"/proc/{self.holder.pid}/root{directory}")

    def run(self, *args):
        enter = ["nsenter", f"-t{self.holder.pid}", "-U", "-m", "--preserve-credentials"]
        return subprocess.run([*enter, "env", "-C", self.zuno.workspace, ZUNO, *args],
                              env=self.zuno.env, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=PATIENCE)

    def api(self):
        assert (done := self.run("session", "list")).returncode == 0, done.stderr
        (socket,) = self.zuno.runtime.rglob("*.sock")
        return Api(lambda: UnixConnection(str(socket)))

    def fill(self):
        with open(self.path / "filler", "ab", buffering=0) as filler, pytest.raises(OSError) as end:
            while True:
                filler.write(bytes(1 << 16))
        assert end.value.errno == errno.ENOSPC

    def clear(self):
        (self.path / "filler").unlink()

    def free_bytes(self):
        disk = os.statvfs(self.path)
        return disk.f_bavail * disk.f_frsize

    def close(self):
        with self.holder:
            self.run("daemon", "stop")
            logs = "".join(log.read_text() for log in self.path.glob("daemon.log"))
        assert "Sanitizer" not in logs and "runtime error" not in logs, logs
