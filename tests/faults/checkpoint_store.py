"""The invariants of a workspace's checkpoint file, read while its daemon runs."""

import contextlib
import hashlib
import sqlite3
from collections import Counter
from pathlib import Path

from harness import Account

REFERENCES = """SELECT digest FROM entry UNION ALL SELECT old_digest FROM change
                UNION ALL SELECT new_digest FROM change"""
IDLE_CHANGES = """SELECT path FROM change WHERE old_gap
                  OR (old_mode, old_gap, old_digest) = (new_mode, new_gap, new_digest)"""


def read(path: Path) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def invariants_hold(database: sqlite3.Connection) -> None:
    def rows(sql: str) -> list[tuple[object, ...]]:
        return database.execute(sql).fetchall()

    assert (verdict := rows("PRAGMA integrity_check")) == [("ok",)], f"damaged store: {verdict}"
    if not rows("SELECT 1 FROM sqlite_schema"):
        return
    named = Counter(digest for digest, in rows(REFERENCES) if digest)
    held = {digest: (refs, data) for digest, refs, data in database.execute(
        "SELECT digest, refs, data FROM content FULL JOIN bytes USING (id)")}
    assert not (missing := named.keys() - held.keys()), f"named and not stored: {missing}"
    assert not (unused := held.keys() - named.keys()), f"stored and not named: {unused}"
    for digest, (refs, data) in held.items():
        assert data is not None and hashlib.sha256(data).hexdigest() == digest, (
            f"bytes that do not match their digest: {data!r}")
        assert refs == named[digest], f"miscounted: {refs} of {named[digest]} references"
    assert not (idle := rows(IDLE_CHANGES)), f"changes that change nothing: {idle}"
    for table in "change", "gap":
        orphans = rows(f"SELECT * FROM {table} WHERE step NOT IN (SELECT id FROM step)")
        assert not orphans, f"rows of no step: {orphans}"


class Store:
    """The daemon takes no lock on the file, so this checks a copy of it and of its journal: what a
    kill at that moment would leave."""

    def __init__(self, account: Account) -> None:
        name = hashlib.sha256(bytes(account.workspace)).hexdigest()
        endings = ".db", ".db-journal"
        self.files = [account.data_dir / "checkpoints" / (name + ending) for ending in endings]
        self.copies = [account.root / f"copy{ending}" for ending in endings]
        self.checked = [b"", b""]

    def still_image(self) -> list[bytes]:
        image = None
        while image != (again := [read(file) for file in self.files]):
            image = again
        return again

    def check(self) -> None:
        if (image := self.still_image()) == self.checked:
            return
        for copy, content in zip(self.copies, image):
            copy.write_bytes(content)
        with contextlib.closing(sqlite3.connect(self.copies[0])) as database:
            database.execute("PRAGMA synchronous = OFF")
            invariants_hold(database)
        self.checked = image
