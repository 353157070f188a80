"""Undo for any action on the database: compare the rows before and after it, and put the old ones back."""

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import AMONG, HISTORY_TABLES, Store

# The tables of the user's choices, each with its key and the words for one of its rows.
_CHOICES = {
    "pins": ("pattern", "the pin on {0} ({1})"),
    "modes": ("pattern", "the pin on {0} ({1})"),
    "certificates": ("site", "the trust in the certificate of {0}"),
    "old_tls": ("site", "old TLS for {0}"),
}
_Rows = dict[str, set[tuple[Any, ...]]]  # by table


class Change(NamedTuple):
    removed: _Rows
    added: _Rows


@contextlib.contextmanager
def recorded(store: Store, pattern: Pattern, *, with_history: bool) -> Iterator[Change]:
    """Record what the block does to the choices, and to the flags or the whole history of a host's sites."""

    def read() -> _Rows:
        rows = {table: store.rows(f"SELECT * FROM {table}") for table in (*_CHOICES, "removed_pins")}
        for table in HISTORY_TABLES if with_history else ["flags"]:
            rows[table] = store.rows(f"SELECT * FROM {table} WHERE site {AMONG}", sites)
        return {table: set(each) for table, each in rows.items()}

    with store.lock:  # The log's writer waits, so that only the block's changes are recorded.
        sites = json.dumps(store.sites(pattern._replace(port=None)))
        before, change = read(), Change({}, {})
        yield change
        for table, after in read().items():
            change.removed[table], change.added[table] = before[table] - after, after - before[table]


def undo(store: Store, change: Change) -> str:
    """Raises ValueError if one of the same choices has been changed again, since that one must hold."""
    with store.writing() as db:
        for table, (key, _) in _CHOICES.items():
            keys = json.dumps([row[0] for row in change.removed[table] | change.added[table]])
            if set(store.rows(f"SELECT * FROM {table} WHERE {key} {AMONG}", keys)) != change.added[table]:
                raise ValueError("That has been changed again since, so it cannot be undone.")
            db.execute(f"DELETE FROM {table} WHERE {key} {AMONG}", (keys,))
        for table, rows in change.removed.items():
            for row in rows:
                db.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)
        for pattern, *_ in change.added["pins"] | change.added["modes"]:
            db.execute("REPLACE INTO removed_pins VALUES (?, ?)", (pattern, time.time()))
        histories = sorted(row[0] for row in change.removed.get("sites", ()))
        db.execute("UPDATE revisions SET pins = pins + 1, memory = memory + ?", (len(histories),))
    said = ["Undone."]
    for verb, rows_by_table in ("Removed", change.added), ("Restored", change.removed):
        for table, (_, words) in _CHOICES.items():
            said += [f"{verb} {words.format(*row)}." for row in sorted(rows_by_table[table])]
    return " ".join([*said, *(f"Restored the history of {site}." for site in histories)])
