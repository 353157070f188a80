"""Prints results as Markdown, ready for the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tabulate import tabulate

_shown: dict[str, str] = {}


def show(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    _shown[title] = tabulate(rows, heading, tablefmt="github", disable_numparse=True)
    print(f"\n## {title}\n\n{_shown[title]}", flush=True)


def write_into(page: Path) -> None:
    """Replace each table that follows a comment such as `<!-- table: Title -->` by the one shown as that."""
    text = page.read_text(encoding="utf-8")
    marked = r"(?m)^(<!-- table: (.*) -->\n)(?:\n?\|.*\n)*"
    if missing := [title for _, title in re.findall(marked, text) if title not in _shown]:
        raise SystemExit(f"{page} is unchanged: this run made no table called {missing[0]!r}")
    page.write_text(re.sub(marked, lambda old: f"{old[1]}\n{_shown[old[2]]}\n", text), encoding="utf-8")


def percent(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.2f}" if flags else "-"
