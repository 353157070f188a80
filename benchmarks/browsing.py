"""The share of unlabelled pages that Chromium shows right, alone and through the proxy.

    python -m benchmarks.browsing CORPUS [--only pages|threshold] [--write docs/figures.md]

`threshold` compares values of unbake_min_confidence, counting Chromium's own guess where the proxy abstains.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks import corpus, tables
from benchmarks.corpus import Case
from benchmarks.proxy.traffic import request_headers
from tests.harness import chromium
from tests.harness.rig import Origin, Proxy, Reply
from unbake_proxy._log.decision import Decision

_THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.9, 0.99)
# The policy stops scripts, refreshes and requests for images.
_HEADERS = (("Content-Type", "text/html"), ("Content-Security-Policy", "default-src 'none'; sandbox"))
# A tab grows as it goes, so it is replaced after this many pages.
_PAGES_A_TAB = 200


class Bench:
    def __init__(self, folder: Path, origin: Origin, browser: Browser) -> None:
        self._folder, self._origin, self._browser = folder, origin, browser
        self._guesses: dict[str, str] = {}

    def alone(self, cases: Sequence[Case]) -> list[str]:
        """The encoding that Chromium picks for each case by itself."""
        new = [case for case in cases if case.id not in self._guesses]
        self._guesses.update(zip((case.id for case in new), self._browse(self._urls(new), None), strict=True))
        return [self._guesses[case.id] for case in cases]

    def through_proxy(self, cases: Sequence[Case], site_of: Callable[[Case], object]) -> list[str | None]:
        """The encoding that each case is read in, by Chromium or, where it transcodes, by the proxy."""
        with self._proxy() as proxy:
            shown = self._browse(self._urls(cases, site_of), proxy.url)
        by_path = {decision.path: decision for decision in proxy.decisions()}
        decisions = [by_path[f"/{number}"] for number in range(len(cases))]
        return [
            decision.encoding if decision.action == "transcoded" and encoding == "UTF-8" else encoding
            for decision, encoding in zip(decisions, shown, strict=True)
        ]

    def boldest_decisions(self, cases: Sequence[Case]) -> list[Decision]:
        with self._proxy("--set=unbake_min_confidence=0") as proxy:
            for url in self._urls(cases):
                proxy.get(url, request_headers("pages"))
        return proxy.decisions()

    def _proxy(self, *flags: str) -> Proxy:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        return Proxy(folder, "-q", *flags, ports=[self._origin.port], unbake_log_all="true")

    def _urls(self, cases: Sequence[Case], site_of: Callable[[Case], object] = id) -> list[str]:
        sites: dict[object, str] = {}
        hosts = [sites.setdefault(site_of(case), f"s{len(sites)}.pages.test") for case in cases]
        return [
            self._origin.serve(Reply(case.body, _HEADERS), host=hosts[number], path=f"/{number}")
            for number, case in enumerate(cases)
        ]

    def _browse(self, urls: Sequence[str], proxy_url: str | None) -> list[str]:
        encodings = []
        for start in range(0, len(urls), _PAGES_A_TAB):
            tab = chromium.new_tab(self._browser, proxy_url, viewport={"width": 100, "height": 100})
            for url in urls[start : start + _PAGES_A_TAB]:
                tab.goto(url, wait_until="domcontentloaded", timeout=120_000)
                encodings.append(tab.evaluate("document.characterSet"))
            tab.context.close()
        return encodings


def show_pages(bench: Bench, pages: list[Case]) -> None:
    answers: dict[str, Sequence[str | None]] = {
        "Chromium alone": bench.alone(pages),
        "Through the proxy, each page a new site": bench.through_proxy(pages, id),
        "Through the proxy, pages under their sites": bench.through_proxy(pages, lambda case: case.site),
    }
    rights = {name: list(map(corpus.is_right, pages, found)) for name, found in answers.items()}
    rows = []
    for name, flags in rights.items():
        broken = sum(was and not now for was, now in zip(rights["Chromium alone"], flags, strict=True))
        rows.append((name, tables.percent(flags), flags.count(False), broken))
    tables.show("Pages in Chromium", ("", "Right, %", "Wrong", "Wrong, but right alone"), rows)
    misses = [
        (case.id, case.encoding, *(found[number] for found in answers.values()))
        for number, case in enumerate(pages)
        if not all(flags[number] for flags in list(rights.values())[1:])
    ]
    tables.show("Misses", ("Case", "Truth", "Alone", "New site", "Own site"), misses)


def show_thresholds(bench: Bench, sets: dict[str, list[Case]]) -> None:
    rows = []
    for name, cases in sets.items():
        # No threshold that we try changes the outcome of the others.
        doubtful = [
            (case, decision.encoding, decision.confidence or 0)
            for case, decision in zip(cases, bench.boldest_decisions(cases), strict=True)
            if decision.changed_the_response and (decision.confidence or 0) < max(_THRESHOLDS)
        ]
        guesses = bench.alone([case for case, _, _ in doubtful])
        rights = [
            sum(
                corpus.is_right(case, ours if confidence >= threshold else guess)
                for (case, ours, confidence), guess in zip(doubtful, guesses, strict=True)
            )
            for threshold in _THRESHOLDS
        ]
        rows.append((name, len(doubtful), *rights))
    tables.show("Doubtful cases shown right, by threshold", ("Set", "Cases", *map(str, _THRESHOLDS)), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", choices=("pages", "threshold"))
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into this Markdown file")
    options = parser.parse_args()
    sets = corpus.load_sets(options.corpus, ("pages", "sentences", "titles"))
    executable = shutil.which("chromium") or parser.error("needs chromium on PATH")
    with (
        tempfile.TemporaryDirectory() as folder,
        Origin() as origin,
        chromium.launched(executable) as browser,
    ):
        bench = Bench(Path(folder), origin, browser)
        if options.only != "threshold":
            show_pages(bench, sets["pages"])
        if options.only != "pages":
            show_thresholds(bench, sets)
    if options.write:
        tables.write_into(options.write)


if __name__ == "__main__":
    main()
