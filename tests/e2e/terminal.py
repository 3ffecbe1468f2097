"""A pty that is the controlling terminal of a program under test."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

from harness import PATIENCE, ZUNO


class Terminal:
    def __init__(self, account):
        self.account = account
        self.master, self.slave = os.openpty()
        self.resize(24, 80)
        self.screen = b""
        self.seen = 0

    def close(self):
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        size = struct.pack("4H", rows, columns, 8 * columns, 16 * rows)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, size)

    def settings(self):
        return termios.tcgetattr(self.slave)

    def is_raw(self):
        return not self.settings()[3] & termios.ICANON

    def spawn(self, *argv, env=None, **streams):
        def control():
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave) | streams
        env = self.account.env | {"TERM": "dumb"} | (env or {})
        child = subprocess.Popen(argv, cwd=self.account.workspace, env=env, preexec_fn=control,
                                 start_new_session=True, **streams)
        self.account.children.append(child)
        return child

    def start(self, *args, **options):
        return self.spawn(ZUNO, *args, **options)

    def sh(self, script, **options):
        """Start a script under `zuno exec`."""
        command = ("bash", "-c", 'eval "$SCRIPT"')
        return self.start("exec", "--", *command, env={"SCRIPT": script}, **options)

    def shell(self):
        """Start an interactive shell, with job control and with `zuno` on its path."""
        path = f"{os.path.dirname(ZUNO)}:{self.account.env['PATH']}"
        child = self.spawn("bash", "--norc", "--noediting", "-ib", env={"PS1": "% ", "PATH": path})
        self.expect("% ")
        return child

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read(self, seconds):
        while select.select([self.master], [], [], seconds)[0]:
            self.screen += os.read(self.master, 1 << 16)
            seconds = 0

    def expect(self, text):
        """Wait for text that comes after what was last expected."""
        deadline = time.monotonic() + PATIENCE
        while (at := self.screen.find(text.encode(), self.seen)) < 0:
            assert time.monotonic() < deadline, f"{text!r} never showed in {self.screen!r}"
            self.read(0.1)
        self.seen = at + len(text.encode())

    def finish(self, child):
        """Return the child's exit status, with all that it wrote on the screen."""
        deadline = time.monotonic() + PATIENCE
        while child.poll() is None:
            assert time.monotonic() < deadline, self.screen
            self.read(0.01)
        self.read(0)
        return child.returncode
