"""Prints results as Markdown, ready for the docs."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate


def show(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n\n{tabulate(rows, heading, tablefmt='github', disable_numparse=True)}", flush=True)


def percent(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.2f}" if flags else "-"
