"""The server, proxies and browsers of a run, and the verdict on each scene."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tests.harness.differential.browsers import Browser, Chromium, Firefox
from tests.harness.differential.scene import Aspects, Scene, Setup, Step
from tests.harness.differential.server import COUNTRY_DOMAIN, DOMAIN, Server, Site
from tests.harness.differential.visitor import BrowserVisitor, CurlVisitor
from tests.harness.rig import MITMDUMP, UNBAKE_PROXY, Proxy

# Plays in flight: enough that two cores stay busy while most of them wait out a pause.
_SEATS = {"chromium": 24, "chromium-ru": 3, "chromium-ja": 3, "firefox": 6, "curl": 8}
_BROWSERS: dict[str, tuple[type[Browser], Sequence[str]]] = {
    "chromium": (Chromium, ("chromium", "chromium-browser", "google-chrome")),
    "firefox": (Firefox, ("firefox-esr", "firefox")),
}
_PLAYS_OF_A_SUSPECT = 5
_SCENES_A_BATCH = 1000  # The proxies restart up to three times for each batch.
_DIRECT, _BARE = "direct", "bare"


@dataclass
class Verdict:
    """Every play of a scene. One that looks bad at first is played again, both ways."""

    scene: Scene
    direct: list[Aspects]
    proxied: list[Aspects]
    bare: list[Aspects] = field(default_factory=list)  # through mitmproxy without unbake

    def _ever_wrong(self, plays: list[Aspects]) -> set[str]:
        return {aspect for seen in plays for aspect in self.scene.wrong_in(seen)}

    @property
    def is_right_direct(self) -> bool:
        return not self._ever_wrong(self.direct)

    @property
    def is_right_proxied(self) -> bool:
        return not self._ever_wrong(self.proxied)

    @property
    def wrong(self) -> set[str]:
        """The aspects that are wrong through the proxy in most plays."""
        faults = [aspect for seen in self.proxied for aspect in self.scene.wrong_in(seen)]
        return {aspect for aspect in faults if 2 * faults.count(aspect) > len(self.proxied)}

    @property
    def lost(self) -> set[str]:
        """The aspects that are right in every direct play, and wrong in some play through the proxy."""
        return self._ever_wrong(self.proxied) - self._ever_wrong(self.direct)

    @property
    def lost_by_mitmproxy(self) -> set[str]:
        return self.lost & self._ever_wrong(self.bare)

    @property
    def worse(self) -> set[str]:
        return (self.lost - self.lost_by_mitmproxy) & self.wrong

    @property
    def unexcused(self) -> set[str]:
        return set() if self.scene.is_deep_link else self.worse - self.scene.contested

    @property
    def worse_at_times(self) -> set[str]:
        return self.lost - self.lost_by_mitmproxy - self.wrong

    @property
    def varies_direct(self) -> bool:
        return len({frozenset(self.scene.wrong_in(seen)) for seen in self.direct}) > 1

    @property
    def has_hung(self) -> bool:
        return any(str(seen.get("stopped")).startswith("no end") for seen in self.direct + self.proxied)

    @property
    def is_suspect(self) -> bool:
        is_unmet = self.scene.must_come_right and not self.is_right_proxied
        return is_unmet or bool(self.lost - self.lost_by_mitmproxy - self.scene.contested)

    @property
    def has_failed(self) -> bool:
        return bool(self.unexcused or (self.scene.must_come_right and self.wrong))

    def __str__(self) -> str:
        scene = self.scene
        facets = "".join(
            f"; {name}: {value}" for name, value in scene.facets.items() if name not in ("mode", "browser")
        )
        lines = [f"Scene {scene.name} ({scene.browser}; {scene.protocol}; {scene.setup}{facets})"]
        plays = {"direct": self.direct, "proxied": self.proxied, "bare": self.bare}
        for aspect in sorted(self._ever_wrong(self.direct + self.proxied)):
            truth = scene.truth[aspect]
            lines += [
                f"  {aspect}{': WORSE' if aspect in self.worse else ''}",
                f"    truth    {truth!r:.150}",
            ]
            for route, seen in plays.items():
                found = (_contrast(one.get(aspect, one.get("stopped")), truth) for one in seen)
                lines += [f"    {route:8} {value}" for value in dict.fromkeys(found)]
        return "\n".join(lines)


def _contrast(found: str | bytes | None, truth: str | bytes) -> str:
    if found == truth or found is None:
        return "right" if found == truth else "not seen"
    same = next((n for n, (a, b) in enumerate(zip(found, truth, strict=False)) if a != b), len(found))
    start = max(same - 20, 0)
    return f"{'...' if start else ''}{found[start:]!r:.120}"


class Run(NamedTuple):
    verdicts: list[Verdict]
    warnings: list[str]  # what the proxies printed


def play(
    scenes: Sequence[Scene],
    *,
    command: Sequence[str] = UNBAKE_PROXY,
    is_verbose: bool = False,
    on_verdict: Callable[[Verdict], object] = lambda verdict: None,
) -> Run:
    """`command` starts the proxy. With `is_verbose`, its decisions are among the warnings."""

    async def play_all(stage: _Stage) -> list[Verdict]:
        verdicts = []
        async with stage.set_for(scenes):
            for start in range(0, len(scenes), _SCENES_A_BATCH):
                for verdict in await stage.judge(scenes[start : start + _SCENES_A_BATCH]):
                    on_verdict(verdict)
                    verdicts.append(verdict)
        return verdicts

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        stage = _Stage(Path(folder), command, is_verbose)
        return Run(asyncio.run(play_all(stage)), stage.output())


def _route_of(setup: Setup) -> str:
    return setup.mode if setup.streams else f"{setup.mode}off"


class _Play(NamedTuple):
    scene: Scene
    route: str
    results: list[Aspects]  # which gets what was seen


class _Stage:
    """A play's host name starts with its route: direct, bare, or the name of a proxy's setup."""

    def __init__(self, folder: Path, command: Sequence[str], is_verbose: bool) -> None:
        self._folder, self._command, self._is_verbose = folder, command, is_verbose
        self._server = Server()
        self._proxies: dict[str, Proxy] = {}
        self._browsers: dict[str, Browser] = {}
        self._seats = {name: asyncio.Semaphore(count) for name, count in _SEATS.items()}
        self._idle_tabs: dict[str, list[str]] = {name: [] for name in _SEATS}

    @contextlib.asynccontextmanager
    async def set_for(self, scenes: Sequence[Scene]) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(self._server.listening(self._folder))
            setups = {scene.setup for scene in scenes}
            for setup in setups:
                options = {"unbake_mode": setup.mode, "unbake_stream": str(setup.streams).lower()}
                stack.push(self._start_proxy(_route_of(setup), self._command, options))
            if any(setup.buffers_like_mitmproxy for setup in setups):
                stack.push(self._start_proxy(_BARE, MITMDUMP, {}))
            for name in {scene.browser for scene in scenes} - {"curl"}:
                family, _, locale = name.partition("-")
                kind, programs = _BROWSERS[family]
                executable = next(filter(None, map(shutil.which, programs)), programs[0])
                self._browsers[name] = kind(executable, self._folder / name, self._proxy_script(), locale)
                await stack.enter_async_context(self._browsers[name].running())
            for proxy in self._proxies.values():
                await asyncio.to_thread(proxy.__enter__)
            yield

    def _start_proxy(self, route: str, command: Sequence[str], options: dict[str, str]) -> Proxy:
        options |= {"flow_detail": "0", "termlog_verbosity": "info" if self._is_verbose else "warn"}
        if self._is_verbose and command == UNBAKE_PROXY:  # Another version may lack the option.
            options["unbake_log_all"] = "true"
        flags = [word for name, value in options.items() for word in ("--set", f"{name}={value}")]
        ports = self._server.ports.values()
        proxy = Proxy(self._folder / route, *flags, ports=ports, command=command, confdir=self._folder)
        self._proxies[route] = proxy
        return proxy

    def _proxy_script(self) -> str:
        """A browser's requests of its own go to the scenes' server, which refuses them."""
        ways = {route: f"PROXY 127.0.0.1:{proxy.port}" for route, proxy in self._proxies.items()}
        return f"""function FindProxyForURL(url, host) {{
            const isOurs = dnsDomainIs(host, ".{DOMAIN}") || shExpMatch(host, "*.{COUNTRY_DOMAIN}.??");
            const way = isOurs && {ways | {_DIRECT: "DIRECT"}}[host.split("-")[0]];
            return way || "PROXY 127.0.0.1:{self._server.ports["http"]}";
        }}"""

    def output(self) -> list[str]:
        return [line for proxy in self._proxies.values() for line in proxy.output().splitlines()]

    async def judge(self, scenes: Sequence[Scene]) -> list[Verdict]:
        verdicts = [Verdict(scene, [], []) for scene in scenes]

        def both_ways(verdict: Verdict) -> list[_Play]:
            route = _route_of(verdict.scene.setup)
            return [
                _Play(verdict.scene, _DIRECT, verdict.direct),
                _Play(verdict.scene, route, verdict.proxied),
            ]

        await self._play_all([play for verdict in verdicts for play in both_ways(verdict)])
        buffered = [one for one in verdicts if one.lost and one.scene.setup.buffers_like_mitmproxy]
        await self._play_all([_Play(verdict.scene, _BARE, verdict.bare) for verdict in buffered])
        suspects = [verdict for verdict in verdicts if verdict.is_suspect] * (_PLAYS_OF_A_SUSPECT - 1)
        await self._play_all([play for verdict in suspects for play in both_ways(verdict)])
        return verdicts

    async def _play_all(self, plays: Sequence[_Play]) -> None:
        """A restart takes seconds, so all the plays that need one share it."""
        with contextlib.ExitStack() as stack:
            staged = [
                (play, stack.enter_context(self._server.site(play.scene, play.route))) for play in plays
            ]
            early = [(play, site) for play, site in staged if play.scene.before_restart]
            await asyncio.gather(*(self._take(play.scene.before_restart, play, site) for play, site in early))
            routes = {play.route for play, _ in early} - {_DIRECT}
            await asyncio.gather(*(asyncio.to_thread(self._proxies[route].restart) for route in routes))
            seen = await asyncio.gather(*(self._take(play.scene.steps, play, site) for play, site in staged))
        for play, aspects in zip(plays, seen, strict=True):
            play.results.append(aspects)

    async def _take(self, steps: Sequence[Step], play: _Play, site: Site) -> Aspects:
        scene, proxy = play.scene, self._proxies.get(play.route)
        async with self._seats[scene.browser]:
            if proxy and proxy.process.poll() is not None:
                raise RuntimeError(f"the proxy has ended:\n{proxy.output()}")
            proxy_url = proxy.url if proxy else None
            if scene.browser == "curl":
                return await CurlVisitor(scene, site, proxy_url).play(steps)
            browser, idle = self._browsers[scene.browser], self._idle_tabs[scene.browser]
            tab = idle.pop() if idle else await browser.new_tab()
            seen = await BrowserVisitor(scene, site, proxy_url, browser, tab).play(steps)
            if "stopped" not in seen:  # Else the tab may be stuck.
                idle.append(tab)
            return seen
