"""A Node crawler on a corpus's pages: direct, through bare mitmdump, and under `exec --utf8`. Needs Node 24.

python -m benchmarks.crawl CORPUS [--passes 3] [--misses]
"""

import argparse
import contextlib
import json
import os
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import psutil
import turbohtml.detect  # noqa: F401 (it registers a browser's decoders, as whatwg-*)

from benchmarks import corpus, tables
from tests.harness.rig import MITMDUMP, ROOT, UNBAKE_PROXY, Origin, Proxy, Reply
from unbake._encodings.labels import require_encoding

_CRAWLER = ("node", str(Path(__file__).with_suffix(".js")))
_BARE, _OURS = "bare mitmdump", "exec --utf8"
# A shared machine's speed drifts within seconds, so the crawlers take short turns in shuffled order.
_PAGES_A_TURN = 80


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--passes", type=int, default=3, help="the first is scored, and all are timed")
    parser.add_argument("--misses", action="store_true", help="name the pages that exec gets wrong")
    options = parser.parse_args()
    pages = corpus.load_sets(options.corpus, ("pages",))["pages"]
    seconds: defaultdict[str, float] = defaultdict(float)
    right: Counter[str] = Counter()
    with Origin() as origin, _crawlers(origin.port) as (crawlers, proxies):
        # All pages are on one host, so site memory cannot help, and may mislead.
        served = [(page, origin.serve(Reply(page.body))) for page in pages]
        for crawler in crawlers.values():
            _crawl(crawler, [origin.serve(Reply("<p>été".encode()))])  # It waits for the start.
        cpu_at_start = {name: _cpu_seconds(pid) for name, pid in proxies.items()}
        for number in range(options.passes):
            for start in range(0, len(served), _PAGES_A_TURN):
                turn = served[start : start + _PAGES_A_TURN]
                for name in random.Random(start + number).sample(list(crawlers), len(crawlers)):
                    taken, texts = _crawl(crawlers[name], [url for _, url in turn])
                    seconds[name] += taken
                    for (page, _), text in zip(turn, texts, strict=True) if number == 0 else ():
                        right[name] += (is_right := _is_right(page, text))
                        if options.misses and name == _OURS and not is_right:
                            print("missed:", page.id, page.encoding)
        cpu = {name: _cpu_seconds(pid) - cpu_at_start[name] for name, pid in proxies.items()}
    fetched = options.passes * len(pages)
    rows = [
        (
            name,
            f"{right[name]} of {len(pages)} ({100 * right[name] / len(pages):.2f}%)",
            f"{fetched / seconds[name]:.0f}",
            f"{seconds[_BARE] / seconds[name]:.2f}",
            f"{1000 * cpu[name] / fetched:.2f}" if name in cpu else "",
        )
        for name in crawlers
    ]
    tables.show(
        "Crawling",
        ("Node's fetch", "Exactly right", "Pages a second", "Ratio", "Proxy's CPU ms a page"),
        rows,
    )


@contextlib.contextmanager
def _crawlers(port: int) -> Iterator[tuple[dict[str, subprocess.Popen[bytes]], dict[str, int]]]:
    """The crawlers, and the process IDs of their proxies."""
    plain = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bare = stack.enter_context(Proxy(folder, "-q", ports=[port], command=MITMDUMP))
        fence = (f"--set=scripts={ROOT}/tests/harness/fence.py", f"--set=fence_ports={port}")
        ours = (*UNBAKE_PROXY, "exec", "--utf8", "--db", str(folder / "db"), *fence, "--")
        ways = {
            "direct": (_CRAWLER, plain),
            _BARE: (_CRAWLER, plain | {"http_proxy": bare.url, "NODE_USE_ENV_PROXY": "1"}),
            _OURS: ((*ours, *_CRAWLER), plain),
        }
        crawlers = {
            name: stack.enter_context(
                subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            for name, (command, env) in ways.items()
        }
        yield crawlers, {_BARE: bare.process.pid, _OURS: crawlers[_OURS].pid}


def _cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def _crawl(crawler: subprocess.Popen[bytes], urls: list[str]) -> tuple[float, list[str]]:
    assert crawler.stdin and crawler.stdout
    crawler.stdin.write(json.dumps(urls).encode() + b"\n")
    crawler.stdin.flush()
    answer = json.loads(crawler.stdout.readline())
    return answer["seconds"], answer["texts"]


def _is_right(page: corpus.Case, text: str) -> bool:
    """Whether this is the page in its true encoding, by Python's decoder or by a browser's."""
    assert page.encoding
    truths = [corpus.rendered(page.body, page.encoding)]
    with contextlib.suppress(LookupError, ValueError):
        truths.append(page.body.decode(f"whatwg-{require_encoding(page.encoding)}", "replace"))
    # As `to_utf8` does, the proxy declares the new encoding in a page that had no declaration.
    return text in truths or re.sub('<meta charset="utf-8"( /)?>', "", text, count=1) in truths


if __name__ == "__main__":
    main()
