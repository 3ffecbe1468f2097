"""The jobs of the matrix: what each needs in its workspace, and what of it is timed."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from interfaces import LAST_FILE, Conversation, Interface
from isolation import RunFailed
from planned_model import Call
from rig import Rig
from scripted_model import Json

Act = Callable[[], object]
Work = Callable[[Rig, type[Interface], int], Act]

BUSY_CALLS = 5
CHANGE = "echo >> main.c"
LINE = "static int some_value_of_the_program = 123456789;\n"
LINES_PER_KB = 1000 // len(LINE)
LONG_SESSION = f"ses_{0:026x}"
MCP_SERVER = Path(__file__).resolve().parents[1] / "e2e/mcp_server.py"
PROSE = f"Some **words** about `code`, and then:\n\n- a list\n- of two\n\n```c\n{LINE}```\n\n"
PROOF = "c0ffee"
PROVE = ["printf", "%x", str(int(PROOF, 16))]

TURNS = ("http-turn", "run", "acp", "terminal")
MODELLED = ("plain", *TURNS)
TOOLS = ("http", "mcp", *MODELLED)
COMMANDS = ("exec", *TOOLS)
UNDOERS = ("plain", "http-turn", "run", "terminal")


def shell(command: str | list[str], plain: str = "") -> Call:
    """A command that prints PROOF. If it is a list, `zuno exec` needs no shell for it."""
    text, argv = (command, []) if isinstance(command, str) else (shlex.join(command), command)
    return Call("shell", {"command": text}, PROOF, plain or text, argv)


def proven(script: str, plain: str = "") -> Call:
    return shell(f"{script}\n{shlex.join(PROVE)}", plain)


# What is in the workspace and in the store.


def nothing(_rig: Rig, _size: int) -> None:
    pass


def one_file(rig: Rig, kilobytes: int) -> None:
    half = LINE * (kilobytes * LINES_PER_KB // 2)
    rig.space.write(rig.space.repo / "file.txt", f"{half}middle\n{half}{PROOF}\n")


def megabyte_file(rig: Rig, _size: int) -> None:
    one_file(rig, 1000)


def repository(rig: Rig, files: int) -> None:
    space = rig.space
    space.write(space.repo / ".gitignore", "".join(f"*.x{n}\nout{n}/\n" for n in range(50)))
    space.write(space.repo / LAST_FILE, LINE)
    space.write(space.repo / "main.c", "int needle;\nint main(void) { return needle; }\n")
    for n in range(files):
        space.write(space.repo / f"src/{n // 20 % 50}/{n // 20}/{n}.c", f"// {n}\n{LINE * 40}")
    # Straight into one pack: loose objects would double the files to make and to remove.
    rig.run(["git", "-c", "core.bigFileThreshold=1", "add", "."])
    space.commit()


def sessions(rig: Rig, count: int) -> None:
    with rig.database() as db, db:
        db.executemany(
            "INSERT INTO session (id, kind, directory, agent, created, updated)"
            " VALUES (?, 'chat', ?, 'build', ?, ?)",
            ((f"ses_{n:026x}", str(rig.space.repo), n, n + 1) for n in range(count)),
        )


def history(rig: Rig, megabytes: int) -> None:
    sessions(rig, 1)
    parts = [{"type": "text", "text": LINE * 10 * LINES_PER_KB}]
    messages = [
        json.dumps({"id": f"msg_{n}", "role": ("user", "assistant")[n % 2], "parts": parts})
        for n in range(100 * megabytes)
    ]
    rig.space.write(rig.space.root / "history", "".join(messages))
    with rig.database() as db, db:
        db.executemany(
            "INSERT INTO event (session, type, time, data) VALUES (?, 'message', 0, ?)",
            ((LONG_SESSION, message) for message in messages),
        )


def rules(count: int) -> Json:
    shell = {f"tool{n} verb{n}*": ("deny", "ask", "allow")[n % 3] for n in range(count)}
    return {"permission": {"rules": {"shell": shell}}}


# What is done. Each of these gets ready, and returns the part that is timed.


def calling(make: Callable[[int], Call]) -> Work:
    def work(rig: Rig, kind: type[Interface], size: int) -> Act:
        client, calls = kind(rig, rig.new_session()), [make(size)]
        return lambda: client.do(calls)

    return work


def output(megabytes: int) -> Call:
    return proven("cat" + " file.txt" * megabytes)


def here_document(kilobytes: int) -> Call:
    return proven(f"wc -l <<'END'\n{LINE * kilobytes * LINES_PER_KB}END")


def words(kilobytes: int) -> Call:
    names = (f"src/part/file{n:05}.c" for n in range(kilobytes * 1000 // 21))
    return shell(["printf", "%.1s", *names, *PROOF])


def read_end(kilobytes: int) -> Call:
    line = max(1, kilobytes * LINES_PER_KB - 100)
    return Call("read", {"filePath": "file.txt", "offset": line}, PROOF, f"tail -n+{line} file.txt")


def edit(_kilobytes: int) -> Call:
    change = {"filePath": "file.txt", "oldString": "middle", "newString": "middle+"}
    return Call("edit", change, "1 replacement", "sed -i s/middle/middle+/ file.txt")


def mcp_result(megabytes: int) -> Call:
    return Call("demo_huge", {"size": megabytes * 10**6}, "x" * 100)


def always(call: Call) -> Work:
    return calling(lambda _size: call)


def launch(rig: Rig, kind: type[Interface], _size: int) -> Act:
    session = rig.new_session()
    rig.stop()
    return lambda: kind(rig, session).do([shell(PROVE)])


def first_turn(rig: Rig, kind: type[Interface], size: int) -> Act:
    shutil.rmtree(Path(rig.paths["database"]).parent / "checkpoints", ignore_errors=True)
    call = proven(CHANGE, f"git ls-files | git hash-object --stdin-paths; {CHANGE}; git status")
    return always(call)(rig, kind, size)


def change_all(rig: Rig, kind: type[Interface]) -> Interface:
    rig.run(["git", "checkout", "-q", "."])
    client = kind(rig, rig.new_session())
    client.do([proven(f"for file in src/*/*/*.c; do echo >> $file; done; echo > {LAST_FILE}")])
    return client


def diff(rig: Rig, kind: type[Interface], _size: int) -> Act:
    client = change_all(rig, kind)
    if isinstance(client, Conversation):
        return client.diff
    return lambda: client.do([shell("git diff")])


def undo(rig: Rig, kind: type[Interface], _size: int) -> Act:
    client = change_all(rig, kind)
    os.sync()  # Replacing a file costs more once it has blocks on the disk.
    if isinstance(client, Conversation):
        return client.undo
    return lambda: client.do([shell("git checkout -q .")])


def long_answer(rig: Rig, kind: type[Interface], kilobytes: int) -> Act:
    rig.model.ramble(PROSE * (kilobytes * 1000 // len(PROSE)))
    client = kind(rig, rig.new_session())
    fetch = shell(f"curl -fsS -d go {rig.model.base_url}/chat/completions")
    return lambda: client.do([] if isinstance(client, Conversation) else [fetch])


def resume(rig: Rig, kind: type[Interface], megabytes: int) -> Act:
    call = shell(PROVE, f"curl -fsST ../history {rig.model.base_url}/chat/completions")

    def act() -> None:
        kind(rig, LONG_SESSION).do([call])
        if rig.model.largest_request < megabytes * 10**6:
            raise RunFailed("the history was not sent")

    return act


def listing(rig: Rig, kind: type[Interface], _size: int) -> Act:
    client: Interface = kind(rig, rig.new_session())
    assert isinstance(client, Conversation)
    return client.list_sessions


def busy(rig: Rig, kind: type[Interface], count: int) -> Act:
    clients = [kind(rig, rig.new_session()) for _ in range(count)]
    calls = [proven("seq 20000")] * BUSY_CALLS
    pool = rig.opened.enter_context(ThreadPoolExecutor(count))
    return lambda: list(pool.map(kind.do, clients, [calls] * count))


@dataclass(frozen=True)
class Job:
    """`label` has a place for the sizes. A job that is `cold` is timed once for each daemon."""

    label: str
    sizes: Sequence[int]
    through: Sequence[str]
    work: Work
    fixture: Callable[[Rig, int], None] = nothing
    config: Callable[[int], Json] = lambda _size: {}
    cold: bool = False


KB, BIG_KB, FILES = (100, 1000), (1000, 10_000), (5000, 50_000)
SMALL_COMMAND = always(shell(PROVE))
LATER_TURN = always(proven(CHANGE, f"git status; {CHANGE}; git status"))
GREP = Call("grep", {"pattern": "int needle"}, "main.c:1:", "rg 'int needle' .")
GLOB = Call("glob", {"pattern": "*999.c"}, "/1999.c", "rg --files -g '*999.c'")
DEFINITION = {"operation": "definition", "filePath": "main.c", "line": 2, "symbol": "needle"}

JOBS = {
    "launch": Job("Launch and one call", [1], ("exec", "mcp", *TURNS[1:]), launch, cold=True),
    "shell": Job("One command", [1], COMMANDS, SMALL_COMMAND),
    "output": Job("{} MB of output", (100, 1000), COMMANDS, calling(output), megabyte_file),
    "heredoc": Job("A here-document of {} kB", KB, TOOLS, calling(here_document)),
    "words": Job("{} kB of arguments", KB, COMMANDS, calling(words)),
    "rules": Job("A command under {} rules", (50, 500), COMMANDS, SMALL_COMMAND, config=rules),
    "read": Job("`read` of {} kB", [2], TOOLS, calling(read_end), one_file),
    "edit": Job("`edit` in {} kB", [2], TOOLS, calling(edit), one_file),
    "big-read": Job("`read` at the end of {} kB", BIG_KB, TOOLS, calling(read_end), one_file),
    "big-edit": Job("`edit` in {} kB", BIG_KB, TOOLS, calling(edit), one_file),
    "grep": Job("`grep` in {} files", FILES, TOOLS, always(GREP), repository),
    "glob": Job("`glob` in {} files", FILES, TOOLS, always(GLOB), repository),
    "first-turn": Job(
        "The first turn in {} files", FILES, MODELLED, first_turn, repository, cold=True
    ),
    "turn": Job("A later turn in {} files", FILES, MODELLED, LATER_TURN, repository),
    "lsp": Job(
        "`lsp` with clangd in {} files",
        FILES,
        ("http", *MODELLED),
        always(Call("lsp", DEFINITION, "main.c:1:5", "git status")),
        repository,
        lambda _size: {"lsp": {"clangd": {"command": ["clangd"], "extensions": [".c"]}}},
    ),
    "diff": Job("The diff of {} files", (500, 5000), UNDOERS, diff, repository),
    "undo": Job("Undoing {} files", (100, 1000), UNDOERS, undo, repository, cold=True),
    "mcp-tool": Job(
        "An MCP tool's result of {} MB",
        (1, 10),
        ("http", *TURNS),
        calling(mcp_result),
        config=lambda _size: {"mcp": {"demo": {"command": [sys.executable, str(MCP_SERVER)]}}},
    ),
    "answer": Job("An answer of {} kB", KB, MODELLED, long_answer, cold=True),
    "resume": Job("Resuming {} MB", (10, 100), MODELLED, resume, history, cold=True),
    "list": Job("The latest of {} sessions", (10_000, 100_000), TURNS, listing, sessions),
    "busy": Job(f"{{}} sessions, {BUSY_CALLS} calls each", (6, 64), COMMANDS, busy, cold=True),
}
