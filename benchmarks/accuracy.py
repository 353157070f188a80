"""Accuracy beside the peers: python -m benchmarks.accuracy CORPUS_FOLDER"""

import argparse
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import unbake
from benchmarks.corpus import Case, codec_of, is_right, load_sets
from benchmarks.detectors import CALLS, WEB_CHARDET, detector
from benchmarks.tables import percent, show

# Percent. Each lies a case or two under the figure in docs/accuracy.md, so that any real drop fails.
FLOORS = {"pages": 99.68, "classic": 99.8, "sentences": 99.94, "titles": 99.76}
LANGUAGE_FLOOR = 99.5
SURE = 0.99
SURE_SHARE_FLOOR, SURE_RIGHT_FLOOR = 80, 99.8

BYTE_BANDS = {0: "0", 1: "1", 2: "2-3", 4: "4-7", 8: "8-15", 16: "16-63", 64: "64-255", 256: "256+"}
CONFIDENCE_BANDS = {0: "under 0.7", 0.7: "0.7-0.9", 0.9: "0.9-0.99", SURE: "0.99 and over"}


class Result(NamedTuple):
    set_name: str
    case: Case
    ours: unbake.Detection
    right: dict[str, bool]  # by detector


def _judge(call: tuple[str, str], cases: list[Case]) -> list[bool]:
    detect = detector(*call)
    return [is_right(case, detect(case.body)) for case in cases]


def measure(sets: dict[str, list[Case]], calls: dict[str, tuple[str, str]]) -> list[Result]:
    named = [(name, case) for name, cases in sets.items() for case in cases]
    with ProcessPoolExecutor() as pool:
        columns = list(pool.map(_judge, calls.values(), repeat([case for _, case in named])))
    return [
        Result(name, case, unbake.detect(case.body), dict(zip(calls, row, strict=True)))
        for (name, case), *row in zip(named, *columns, strict=True)
    ]


def grouped(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def banded(
    results: list[Result], bands: dict[float, str] | dict[int, str], value: Callable[[Result], float]
) -> dict[str, list[Result]]:
    starts, names = list(bands), list(bands.values())
    return grouped(sorted(results, key=value), lambda result: names[bisect_right(starts, value(result)) - 1])


def non_ascii_bytes(result: Result) -> int:
    return len(result.case.body.translate(None, bytes(range(0x80))))


def share_right(results: list[Result], name: str = "unbake") -> str:
    return percent(result.right[name] for result in results)


def show_accuracy(title: str, groups: dict[str, list[Result]]) -> None:
    names = list(next(iter(groups.values()))[0].right)
    rows = ([key, len(group), *(share_right(group, name) for name in names)] for key, group in groups.items())
    show(f"Percent right by {title}", [title, "cases", *names], rows)


def show_misses(results: list[Result]) -> None:
    rows = (
        [set_name, case.id, case.encoding, ours.encoding, f"{ours.confidence:.3f}", sum(right.values())]
        for set_name, case, ours, right in results
        if not right["unbake"]
    )
    show("Our misses", ["set", "id", "label", "answer", "confidence", "peers right"], rows)


def show_calibration(results: list[Result]) -> None:
    rows = (
        [
            band,
            len(group),
            f"{100 * sum(r.ours.confidence for r in group) / len(group):.2f}",
            share_right(group),
        ]
        for band, group in banded(results, CONFIDENCE_BANDS, lambda result: result.ours.confidence).items()
    )
    show("Confidence, over all sets", ["band", "cases", "mean claim", "percent right"], rows)


def language_is_right(result: Result) -> bool:
    """A label with no script, such as "zh", takes either."""
    found = result.ours.language or ""
    return result.case.language in (found, found.split("-")[0])


def right_with_memory(pages: list[Case]) -> str:
    """Each site's pages in the corpus's order, under a made-up host so that no domain gives a hint."""
    memory = unbake.SiteMemory()
    hosts = {site: f"http://site{number}.test/" for number, site in enumerate(Counter(p.site for p in pages))}
    answers = (unbake.detect(page.body, url=hosts[page.site], memory=memory).encoding for page in pages)
    return percent(map(is_right, pages, answers))


def held_figures(by_set: dict[str, list[Result]]) -> list[tuple[str, str, float]]:
    """The figures that CI holds, each with its floor."""
    figures = [(f"{name}: right", share_right(results), FLOORS[name]) for name, results in by_set.items()]
    for name in (name for name in ("pages", "titles") if name in by_set):
        sure = [result for result in by_set[name] if result.ours.confidence >= SURE]
        figures += [
            (f"{name}: sure", percent(r.ours.confidence >= SURE for r in by_set[name]), SURE_SHARE_FLOOR),
            (f"{name}: right when sure", share_right(sure), SURE_RIGHT_FLOOR),
        ]
    if pages := by_set.get("pages"):
        with_memory = right_with_memory([result.case for result in pages])
        figures.append(("pages: right with site memory", with_memory, FLOORS["pages"]))
    if sentences := by_set.get("sentences"):
        figures.append(("sentences: language", percent(map(language_is_right, sentences)), LANGUAGE_FLOOR))
    return figures


def plot(groups: dict[str, list[Result]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for name in next(iter(groups.values()))[0].right:
        wrong = [100 - float(share_right(group, name)) for group in groups.values()]
        axes.plot(list(groups), wrong, marker="o", label=name, linewidth=3 if name == "unbake" else 1.2)
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)
    axes.set_yticks([0, 0.1, 1, 10, 100], ["0", "0.1%", "1%", "10%", "100%"])
    axes.set(xlabel="non-ASCII bytes in the body", ylabel="wrong answers (lower is better)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder as benchmarks/corpus.py describes")
    parser.add_argument("--check", action="store_true", help="run unbake alone, and fail under a floor")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw errors against non-ASCII bytes")
    arguments = parser.parse_args()
    calls = {"unbake": CALLS["unbake"]}
    if not arguments.check:
        calls |= {"chardet (web only)": WEB_CHARDET, **CALLS}
    results = measure(load_sets(arguments.corpus), calls)

    by_set = grouped(results, lambda result: result.set_name)
    by_bytes = banded(results, BYTE_BANDS, non_ascii_bytes)
    by_encoding = grouped(results, lambda result: codec_of(result.case.encoding or "binary"))
    show_accuracy("set", by_set)
    show_accuracy("non-ASCII bytes", by_bytes)
    if not arguments.check:
        show_accuracy("encoding", dict(sorted(by_encoding.items(), key=lambda item: -len(item[1]))))
    show_calibration(results)
    show_misses(results)
    figures = held_figures(by_set)
    show("unbake's figures", ["figure", "percent", "floor"], figures)
    if arguments.plot:
        plot({band: group for band, group in by_bytes.items() if band != "0"}, arguments.plot)
    dropped = [name for name, figure, floor in figures if figure == "-" or float(figure) < floor]
    if arguments.check and dropped:
        raise SystemExit(f"Accuracy has dropped: {', '.join(dropped)}")


if __name__ == "__main__":
    main()
