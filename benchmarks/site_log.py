"""What the site log costs a response, and how quickly the dashboard lists many sites. All in CPU time.

python -m benchmarks.site_log [--sites 200000]
"""

import argparse
import contextlib
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from unbake_proxy._dashboard.pages import create_app
from unbake_proxy._log import actions
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import Store
from unbake_proxy._options import DEFAULT_MAX_DECISIONS, Settings

_KINDS = (("UTF-8", "en"), ("windows-1251", "ru"), ("GBK", "zh-Hans"), ("Shift_JIS", "ja"), ("UTF-8", "de"))
_FLAGGED_SHARE = 0.1
# What a busy proxy hands the journal at each tick.
_BATCH = 250
_BODY = "<p>Вчера вечером на станции открыли новую библиотеку.</p>".encode("cp1251") * 900


def _decision(site: str, path: str, chance: random.Random) -> Decision:
    encoding, language = chance.choice(_KINDS)
    found = (encoding, language, 0.9987, "sequence")
    is_unsure = chance.random() < _FLAGGED_SHARE
    outcome = ("unsure" if is_unsure else None, "no label in header or document", 0.123)
    return Decision(time.time(), site, path, "text/html", None, *found, "labelled", *outcome)  # type: ignore[arg-type]


def _seconds(work: Callable[[], object]) -> float:
    started = time.thread_time()
    work()
    return time.thread_time() - started


def _cost_per_decision(path: Path) -> None:
    chance, batches = random.Random(1), 40
    with contextlib.closing(SiteLog(path, DEFAULT_MAX_DECISIONS)) as site_log:

        def on_the_event_loop(decisions: list[Decision]) -> None:
            for decision in decisions:
                site_log.record(decision, "")
                site_log.previews.offer(decision, _BODY, url="", query="", is_markup=True, is_private=False)

        hook = writing = 0.0
        for _ in range(batches):
            batch = [_decision(f"site{n % 10}.test:80", f"/page/{n}", chance) for n in range(_BATCH)]
            hook += _seconds(partial(on_the_event_loop, batch))
            writing += _seconds(partial(site_log.store.append, batch, {}, DEFAULT_MAX_DECISIONS))
    for name, seconds in (("record and offer", hook), ("writing, in the journal's thread", writing)):
        print(f"{seconds / batches / _BATCH * 1e6:8.1f} µs a decision  {name}")


def _listing(path: Path, count: int) -> None:
    chance = random.Random(2)
    names = [f"site{chance.getrandbits(40):x}.test:443" for _ in range(count)]
    names[::100] = [f"сайт{n}".encode("idna").decode() + ".test:443" for n in range(0, count, 100)]
    with contextlib.closing(Store(path)) as store:
        for start in range(0, count, 10_000):
            store.append([_decision(name, "/", chance) for name in names[start : start + 10_000]], {}, count)
    with contextlib.closing(SiteLog(path, count)) as site_log:
        client = create_app(lambda: site_log, Settings, lambda mode: None).test_client()
        searches = ("ru", "Russian", "sjis", "site12", "nowhere", "сайт12", "test&page=1000000")
        pages = ("/", "/?page=1000000", "/?flagged=1", f"/site?name={names[0]}")
        for page in (*pages, *(f"/?q={search}" for search in searches)):
            assert client.get(page).status_code == 200
            print(f"{_seconds(partial(client.get, page)):8.3f} s  {page}")
        print(f"{_seconds(partial(actions.forget, site_log.store, names[0])):8.3f} s  forgetting a site")
    print(f"{path.stat().st_size / 1e6:8.1f} MB for {count:,} sites of one decision each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=200_000)
    count = parser.parse_args().sites
    with tempfile.TemporaryDirectory() as folder:
        _cost_per_decision(Path(folder) / "busy.db")
        _listing(Path(folder) / "many.db", count)


if __name__ == "__main__":
    main()
