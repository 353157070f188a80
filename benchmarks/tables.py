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
    """Put each table that this run showed under its mark, `<!-- table: Title -->`. Other tables stay."""
    text = page.read_text(encoding="utf-8")
    marked = r"(?m)^(<!-- table: (.*) -->\n)(?:\n?\|.*\n)*"
    if not any(title in _shown for _, title in re.findall(marked, text)):
        raise SystemExit(f"{page} is unchanged: it marks none of this run's tables")
    text = re.sub(marked, lambda old: f"{old[1]}\n{_shown[old[2]]}\n" if old[2] in _shown else old[0], text)
    page.write_text(text, encoding="utf-8")


def percent(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.2f}" if flags else "-"
