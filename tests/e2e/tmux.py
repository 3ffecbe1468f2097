"""A tmux server of the test's own, which shows what a person would see."""

import re
import shlex
import subprocess
import time

from harness import PATIENCE, ZUNO

CONFIG = "set -g status off\nset -g history-limit 20000\n"
STAY = 'trap : INT; {}; ended=$?; trap "" INT; stty -isig; echo "[ended $ended]"; exec sleep 600'
ARMED = "choice's key"


class Pane:
    def __init__(self, server, name):
        self.server, self.name = server, name

    def tmux(self, command, *args, **options):
        return self.server.run(command, "-t", self.name, *args, **options)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags).rstrip("\n") + "\n"

    def text(self, *flags):
        """The scrollback and the screen."""
        return self.screen("-S", "-", *flags)

    def show(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition(text := self.text()):
            assert time.monotonic() < deadline, f"{what} never held for:\n{text}"
            time.sleep(0.02)
        return text

    def expect(self, wanted, count=1):
        return self.wait(lambda text: text.count(wanted) >= count, repr(wanted))

    def expect_gone(self, unwanted):
        return self.wait(lambda text: unwanted not in text, f"no {unwanted!r}")

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, text):
        self.type(text + "\r")

    def paste(self, text):
        self.server.run("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p")

    def answer(self, *keys):
        """Press keys once a menu takes them."""
        self.expect(ARMED)
        self.press(*keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def status(self):
        """Wait for the program to end, and return its exit status."""
        return int(re.search(r"\[ended (\d+)", self.expect("[ended "))[1])


class Tmux:
    def __init__(self, account):
        self.account = account
        self.panes = []
        config = account.write(account.root / "tmux.conf", CONFIG)
        self.argv = ["tmux", "-u", "-S", str(account.root / "tmux"), "-f", str(config)]

    def run(self, *args, check=True, input=None):
        return subprocess.run([*self.argv, *args], env=self.account.env, input=input, text=True,
                              capture_output=True, check=check, timeout=PATIENCE).stdout

    def spawn(self, *argv, env=None, size=(80, 24)):
        name = f"pane{len(self.panes)}"
        variables = [f"{key}={value}" for key, value in (env or {}).items()]
        script = STAY.format(shlex.join(["env", *variables, *argv]))
        self.run("new-session", "-d", "-s", name, "-x", str(size[0]), "-y", str(size[1]),
                 "-c", str(self.account.workspace), "sh", "-c", script)
        self.panes.append(Pane(self, name))
        return self.panes[-1]

    def start(self, *args, **options):
        """Start `zuno`, and wait for its status line."""
        pane = self.spawn(ZUNO, *args, **options)
        pane.expect("$0.")
        return pane

    def close(self):
        """Leave each client in good order, so that a sanitizer has its say."""
        try:
            for pane in self.panes:
                pane.wait(lambda text, p=pane: "[ended " in text or p.press("C-c"), "the end")
                assert not re.search("Sanitizer|runtime error", pane.text()), pane.text()
        finally:
            self.run("kill-server", check=False)
