"""What the addon costs, as ratios to bare mitmdump. Fails if a logged page lacks its language."""

import contextlib
import math
import random
import statistics
import time
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import NamedTuple

from benchmarks import corpus, tables
from benchmarks.proxy import traffic
from benchmarks.proxy.setting import Setting, cpu_seconds, logged_rows
from benchmarks.proxy.traffic import Exchange
from tests.harness.rig import Proxy
from unbake import detect

_TITLES = {"today": "Today's web", "unlabelled": "Unlabelled pages", "utf8": "Delivering UTF-8"}
MIXES = (*_TITLES, *traffic.KINDS)  # A kind is that part of today's web alone.
_BARE = "bare mitmdump"
_PAGE_BYTES = range(20_000, 50_001)
_CONNECTIONS = 8
# A shared machine's speed drifts within seconds, so the proxies take short turns in shuffled order.
_REQUESTS_A_TURN = 124
_WARMING_REQUESTS = 8  # so that the imports of a first use are not measured
_DRAIN_SECONDS = 0.07  # for a proxy to write its log before the next one's turn


class Turn(NamedTuple):
    seconds: float
    cpu_seconds: float  # since the proxy's last turn, so that work that it puts off still counts
    changed: int  # responses whose Content-Type or body differs from the server's


def run(setting: Setting) -> None:
    pages = corpus.load_sets(setting.options.corpus, ("pages",))["pages"]
    pages = [page for page in pages if len(page.body) in _PAGE_BYTES]
    today = list(traffic.todays_web(pages[::4]))
    mixes = {"today": today, "unlabelled": list(traffic.unlabelled(pages))}
    mixes["utf8"] = [
        each._replace(request_headers={"Host": each.request_headers["Host"]}) for each in mixes["unlabelled"]
    ]
    mixes |= {kind: [exchange for exchange in today if exchange.kind == kind] for kind in traffic.KINDS}
    for exchange in today + mixes["unlabelled"]:
        setting.origin.serve(exchange.reply, path=exchange.path)

    flags = ("-q", "--mode", f"reverse:http://127.0.0.1:{setting.origin.port}", "--set", "keep_host_header")
    with contextlib.ExitStack() as stack:
        proxies = {_BARE: stack.enter_context(setting.proxy(*flags))}
        for version in setting.versions:
            proxies[version.name] = stack.enter_context(setting.proxy(*flags, command=version.addon))
        streaming = setting.proxy(*flags, command=setting.versions[0].addon, unbake_stream="true")
        proxies["unbake, streaming"] = stack.enter_context(streaming)
        as_exec = {"unbake_stream": "true", "unbake_header": "true", "unbake_utf8": "true"}
        for mix in setting.options.mix or _TITLES:
            players = proxies
            if mix == "utf8":  # with the options of `exec --utf8`, for a client that is no browser
                proxy = stack.enter_context(
                    setting.proxy(*flags, command=setting.versions[0].addon, **as_exec)
                )
                players = {_BARE: proxies[_BARE], "unbake, as under exec --utf8": proxy}
            _show(_TITLES.get(mix, mix), _measure(players, mixes[mix], setting.options.rounds))
    _check_languages([proxies["unbake"], streaming], mixes["unlabelled"])


def _measure(proxies: dict[str, Proxy], mix: list[Exchange], rounds: int) -> dict[str, list[Turn]]:
    exchanges = (mix * _REQUESTS_A_TURN)[:_REQUESTS_A_TURN]
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        players = {name: _turns(proxy, exchanges, pool) for name, proxy in proxies.items()}
        turns: dict[str, list[Turn]] = {name: [] for name in proxies}
        for seed in range(rounds):
            for name in random.Random(seed).sample(list(proxies), len(proxies)):
                turns[name].append(next(players[name]))
        for player in players.values():
            player.close()
    return turns


def _turns(proxy: Proxy, exchanges: list[Exchange], pool: ThreadPoolExecutor) -> Generator[Turn, None, None]:
    with contextlib.ExitStack() as stack:
        connections = [
            stack.enter_context(contextlib.closing(HTTPConnection("127.0.0.1", proxy.port, timeout=60)))
            for _ in range(_CONNECTIONS)
        ]
        _ask(connections[0], iter(exchanges[:_WARMING_REQUESTS]))
        cpu = cpu_seconds(proxy)
        while True:
            started = time.perf_counter()
            changed = sum(pool.map(_ask, connections, [iter(exchanges)] * _CONNECTIONS))
            seconds = time.perf_counter() - started
            time.sleep(_DRAIN_SECONDS)
            cpu, cpu_before = cpu_seconds(proxy), cpu
            yield Turn(seconds, cpu - cpu_before, changed)


def _ask(connection: HTTPConnection, exchanges: Iterator[Exchange]) -> int:
    """Make requests until none is left, and count the responses that the proxy changed."""
    changed = 0
    for _, path, headers, reply in exchanges:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        if response.status != reply.status:
            raise SystemExit(f"{path} came with status {response.status}")
        sent = (reply.body, dict(reply.headers)["Content-Type"])
        changed += (response.read(), response.headers["Content-Type"]) != sent
    return changed


def _show(title: str, turns: dict[str, list[Turn]]) -> None:
    rows = []
    for name, own in turns.items():
        pairs = list(zip(turns[_BARE], own, strict=True))
        rows.append((
            name,
            f"{_REQUESTS_A_TURN / statistics.mean(turn.seconds for turn in own):.0f}",
            _mean_ratio([bare.seconds / turn.seconds for bare, turn in pairs]),
            f"{1e6 * statistics.mean(turn.cpu_seconds for turn in own) / _REQUESTS_A_TURN:.0f}",
            _mean_ratio([bare.cpu_seconds / turn.cpu_seconds for bare, turn in pairs]),
            f"{own[-1].changed} of {_REQUESTS_A_TURN}",
        ))  # fmt: skip
    heading = ("Proxy", "Requests a second", "Ratio", "CPU µs a request", "Ratio by CPU time")
    tables.show(f"Overhead: {title}", (*heading, "Changed"), rows)


def _mean_ratio(ratios: list[float]) -> str:
    """The geometric mean, with two standard errors."""
    mean = statistics.geometric_mean(ratios)
    return f"{mean:.2f} ± {2 * mean * statistics.stdev(map(math.log, ratios)) / math.sqrt(len(ratios)):.2f}"


def _has_language(exchange: Exchange) -> bool:
    """Some pages, such as lists of foreign names, are in no language that the library knows."""
    return isinstance(exchange.reply.body, bytes) and detect(exchange.reply.body).language is not None


def _check_languages(proxies: list[Proxy], exchanges: list[Exchange]) -> None:
    rows = [row for proxy in proxies for row in logged_rows(proxy.db)]
    lacking = Counter(row["path"] for row in rows if not row["language"])
    print(f"\n{len(rows) - lacking.total()} of {len(rows)} logged rows have a language.")
    pages = {each.path for each in exchanges if _has_language(each)}
    if lacking.keys() & pages:
        raise SystemExit(f"Logged pages lack their language, such as {min(lacking.keys() & pages)}")
