"""Accuracy beside the peers: python -m benchmarks.accuracy CORPUS_FOLDER"""

import argparse
import hashlib
import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import platformdirs

import unbake
from benchmarks.corpus import ALL_SETS, Case, codec_of, is_right, load, load_sets
from benchmarks.detectors import CALLS, WEB_CHARDET, detector
from benchmarks.mend import cases_for_mending, is_mended_right
from benchmarks.tables import percent, show, write_into
from unbake._encodings.labels import intended_encoding
from unbake._encodings.table import ASCII_BYTES

# Percent. Each lies a case or two under the figure in docs/figures.md, so that any real drop fails.
FLOORS = {
    "pages": 99.6,
    "wild": 98.9,
    "wild-2": 99.12,
    "sparse": 99.9,
    "classic": 99.66,
    "code-pages": 98.5,
    "sentences": 99.96,
    "titles": 99.79,
    "reports": 98,
    "reports-2": 97,
    "reports-3": 85,
}
# These sets give the text that `decode` should return, with mending where the case calls for it.
TEXT_FLOORS = {"ftfy": 97, "reports-3": 91, "reports-4": 89}
NOT_SURE_AND_WRONG_FLOOR = 99.75  # percent of code-pages: one case at most
LANGUAGE_FLOOR = 99.45
TRUSTED, SURE = 0.9, 0.99
SURE_SHARE_FLOOR, SURE_RIGHT_FLOOR = 90, 99.8
REAL_SETS = ("pages", "wild", "wild-2", "sparse")
NOT_MISLED_FLOOR = 99.91  # percent of the cases in these: fewer than 0.9 in 1,000 are wrong and trusted
LABEL_STANDS_FLOOR = 99.99  # three cases at most, of which two have a label that looks wrong
# What servers say when nobody has told them the encoding.
FALSE_LABELS = ("ISO-8859-1", "UTF-8")
PUT_RIGHT_FLOOR = 97.7

BYTE_BANDS = {0: "0", 1: "1", 2: "2-3", 4: "4-7", 8: "8-15", 16: "16-63", 64: "64-255", 256: "256+"}
CONFIDENCE_BANDS = {0: "under 0.7", 0.7: "0.7-0.9", TRUSTED: "0.9-0.99", SURE: "0.99 and over"}
PEERS = {"chardet (web only)": WEB_CHARDET, **{name: CALLS[name] for name in CALLS if name != "unbake"}}


class Result(NamedTuple):
    set_name: str
    case: Case
    ours: unbake.Detection
    right: dict[str, bool]  # by detector
    overruled_by: unbake.Detection | None  # the wrong answer, if any, when the header tells the truth

    @property
    def misleads(self) -> bool:
        return not self.right["unbake"] and self.ours.confidence >= TRUSTED


def peer_answers(name: str, bodies: list[bytes]) -> list[str | None]:
    """The peers take minutes, so their answers are kept for as long as the version and the bodies last."""
    key = hashlib.sha256(repr((PEERS[name], version(name.split()[0]), bodies)).encode()).hexdigest()
    path = platformdirs.user_cache_path("unbake-benchmarks", ensure_exists=True) / f"{key}.json"
    if not path.exists():
        path.write_text(json.dumps(list(map(detector(*PEERS[name]), bodies))))
    return list(json.loads(path.read_text()))


def passes(case: Case, answer: str | None, confidence: float = 1) -> bool:
    """For an encoding that a detector may lack, the case can also accept an answer that admits doubt."""
    return is_right(case, answer) or (case.fields.get("or_unsure", False) and confidence < TRUSTED)


def with_label(case: Case, label: str) -> unbake.Detection:
    media_type = (case.fields.get("content_type") or "text/html").partition(";")[0]
    return unbake.detect(case.body, content_type=f"{media_type}; charset={label}")


def overruling(case: Case) -> unbake.Detection | None:
    if not (case.encoding and (meant := intended_encoding(case.encoding))):
        return None
    found = with_label(case, case.encoding)
    return None if found.encoding == meant or is_right(case, found.encoding) else found


def measure(sets: dict[str, list[Case]], peers: list[str]) -> list[Result]:
    results = []
    with ProcessPoolExecutor() as pool:
        for set_name, cases in sets.items():
            columns = pool.map(peer_answers, peers, repeat([case.body for case in cases]))
            for case, *answers in zip(cases, *columns, strict=True):
                ours = unbake.detect(case.body)
                right = {"unbake": passes(case, ours.encoding, ours.confidence)}
                right |= {peer: is_right(case, answer) for peer, answer in zip(peers, answers, strict=True)}
                results.append(Result(set_name, case, ours, right, overruling(case)))
    return results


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
    return len(result.case.body.translate(None, ASCII_BYTES))


def share_right(results: list[Result], name: str = "unbake") -> str:
    return percent(result.right[name] for result in results)


def show_accuracy(title: str, groups: dict[str, list[Result]]) -> None:
    names = list(next(iter(groups.values()))[0].right)
    rows = ([key, len(group), *(share_right(group, name) for name in names)] for key, group in groups.items())
    show(f"Percent right by {title}", [title, "cases", *names], rows)


def show_detectors(title: str, by_set: dict[str, list[Result]]) -> None:
    rows = (
        [
            name if name == "unbake" else f"{name} {version(name.split()[0])}",
            *(share_right(results, name) for results in by_set.values()),
        ]
        for name in ("unbake", *PEERS)
    )
    show(title, ["", *by_set], rows)


def first_difference(case: Case, answer: str | None) -> list[str]:
    """A few characters as they should read, and as the answer reads them."""
    if not (answer and case.encoding and (truth := intended_encoding(case.encoding))):
        return ["", ""]
    texts = [case.body.decode(encoding, "replace") for encoding in (truth, answer)]
    place = next((at for at, (one, other) in enumerate(zip(*texts, strict=False)) if one != other), 0)
    return [repr(text[max(0, place - 12) : place + 12])[1:-1].replace("|", "\\|") for text in texts]


def show_wrong(title: str, answers: Iterable[tuple[Result, unbake.Detection]]) -> None:
    rows = (
        [
            *(result.set_name, result.case.id, result.case.encoding, found.encoding),
            *(f"{found.confidence:.3f}", *first_difference(result.case, found.encoding)),
        ]
        for result, found in answers
    )
    show(title, ["set", "id", "label", "answer", "confidence", "text", "read as"], rows)


def show_faults(by_set: dict[str, list[Result]]) -> None:
    rows = (
        [
            *(name, len(results), share_right(results)),
            sum(not result.right["unbake"] for result in results),
            sum(result.misleads for result in results),
            sum(result.overruled_by is not None for result in results),
        ]
        for name, results in by_set.items()
    )
    heading = ["set", "cases", "percent right", "wrong", f"wrong at {TRUSTED}+", "true labels overruled"]
    show("unbake's faults", heading, rows)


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


def put_right(pages: list[Case], label: str) -> str:
    wronged = (page for page in pages if page.encoding and not is_right(page, label))
    return percent(is_right(page, with_label(page, label).encoding) for page in wronged)


def decodes_right(case: Case) -> bool:
    text = unbake.decode(case.body, content_type=case.fields.get("content_type"))
    parts = case.fields.get("text_contains")
    return all(part in text for part in parts) if parts else text == case.fields["text"]


def text_figures(corpus: Path) -> Iterator[tuple[str, str, float]]:
    for name, floor in TEXT_FLOORS.items():
        for cases in map(load, corpus.glob(f"{name}.jsonl*")):
            garbled = cases_for_mending(name, cases)
            rights = (is_mended_right(case) if case in garbled else decodes_right(case) for case in cases)
            yield f"{name}: the right text, all {len(cases)} cases", percent(rights), floor


def held_figures(by_set: dict[str, list[Result]]) -> list[tuple[str, str, float]]:
    """The figures that CI holds, each with its floor."""
    figures = [(f"{name}: right", share_right(results), FLOORS[name]) for name, results in by_set.items()]
    for name in (name for name in ("pages", "titles") if name in by_set):
        sure = [result for result in by_set[name] if result.ours.confidence >= SURE]
        figures += [
            (f"{name}: sure", percent(r.ours.confidence >= SURE for r in by_set[name]), SURE_SHARE_FLOOR),
            (f"{name}: right when sure", share_right(sure), SURE_RIGHT_FLOOR),
        ]
    if real := [result for name in REAL_SETS for result in by_set.get(name, ())]:
        not_misled = percent(not result.misleads for result in real)
        figures.append((f"{', '.join(REAL_SETS)}: right, or under {TRUSTED}", not_misled, NOT_MISLED_FLOOR))
    if results := by_set.get("code-pages"):
        not_sure_and_wrong = percent(r.right["unbake"] or r.ours.confidence < SURE for r in results)
        figures.append((f"code-pages: right, or under {SURE}", not_sure_and_wrong, NOT_SURE_AND_WRONG_FLOOR))
    stands = percent(not result.overruled_by for results in by_set.values() for result in results)
    figures.append(("all sets: the case's own label stands", stands, LABEL_STANDS_FLOOR))
    if pages := [result.case for result in by_set.get("pages", ())]:
        figures.append(("pages: right with site memory", right_with_memory(pages), FLOORS["pages"]))
        figures += [
            (f"pages: a false {label} is put right", put_right(pages, label), PUT_RIGHT_FLOOR)
            for label in FALSE_LABELS
        ]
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


def show_unseen(corpus: Path) -> None:
    """Its misses are never listed and it has no floor, so that nothing is tuned on it."""
    results = measure(load_sets(corpus, ("wild-3",)), list(PEERS))
    common = [result for result in results if result.case.encoding != "tcvn3"]
    show_detectors("Unseen files, percent right", {"All": results, "Without TCVN3": common})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder as benchmarks/corpus.py describes")
    parser.add_argument("--sets", nargs="+", choices=ALL_SETS, default=ALL_SETS, metavar="SET")
    parser.add_argument("--misses", action="store_true", help="run unbake alone, and only list its faults")
    parser.add_argument("--check", action="store_true", help="run unbake alone, and fail under a floor")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw errors against non-ASCII bytes")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into docs/figures.md")
    arguments = parser.parse_args()
    peers = [] if arguments.check or arguments.misses else list(PEERS)
    results = measure(load_sets(arguments.corpus, tuple(arguments.sets)), peers)

    by_set = grouped(results, lambda result: result.set_name)
    show_wrong("Our misses", ((result, result.ours) for result in results if not result.right["unbake"]))
    show_wrong("True labels overruled", ((r, r.overruled_by) for r in results if r.overruled_by))
    show_faults(by_set)
    if arguments.misses:
        return
    by_bytes = banded(results, BYTE_BANDS, non_ascii_bytes)
    if peers:
        by_encoding = grouped(results, lambda result: codec_of(result.case.encoding or "binary"))
        show_detectors("Percent right", by_set)
        show_unseen(arguments.corpus)
        show_accuracy("non-ASCII bytes", by_bytes)
        show_accuracy("encoding", dict(sorted(by_encoding.items(), key=lambda item: -len(item[1]))))
    show_calibration(results)
    figures = [*held_figures(by_set), *text_figures(arguments.corpus)]
    show("unbake's figures", ["figure", "percent", "floor"], figures)
    if arguments.plot:
        plot({band: group for band, group in by_bytes.items() if band != "0"}, arguments.plot)
    if arguments.write:
        write_into(arguments.write)
    dropped = [name for name, figure, floor in figures if figure == "-" or float(figure) < floor]
    if arguments.check and dropped:
        raise SystemExit(f"Accuracy has dropped: {', '.join(dropped)}")


if __name__ == "__main__":
    main()
