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
from tests.harness.differential.scene import Aspects, Scene, Setup
from tests.harness.differential.server import DOMAIN, Server
from tests.harness.differential.visitor import BrowserVisitor, CurlVisitor
from tests.harness.rig import MITMDUMP, UNBAKE_PROXY, Proxy

# Plays in flight: enough that two cores stay busy while most of them wait out a pause.
_SEATS = {"chromium": 24, "firefox": 6, "curl": 8}
_BROWSERS: dict[str, tuple[type[Browser], Sequence[str]]] = {
    "chromium": (Chromium, ("chromium", "chromium-browser", "google-chrome")),
    "firefox": (Firefox, ("firefox-esr", "firefox")),
}
_PLAYS_OF_A_SUSPECT = 5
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
        return is_unmet or bool(self.lost - self.lost_by_mitmproxy)

    @property
    def has_failed(self) -> bool:
        return bool(self.worse or (self.scene.must_come_right and self.wrong))

    def __str__(self) -> str:
        scene = self.scene
        facets = "".join(f"; {name}: {value}" for name, value in scene.facets.items())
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
        async def judge(scene: Scene) -> Verdict:
            verdict = await stage.judge(scene)
            on_verdict(verdict)
            return verdict

        async with stage.set_for(scenes), asyncio.TaskGroup() as group:
            tasks = [group.create_task(judge(scene)) for scene in scenes]
        return [task.result() for task in tasks]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        stage = _Stage(Path(folder), command, is_verbose)
        return Run(asyncio.run(play_all(stage)), stage.output())


def _route_of(setup: Setup) -> str:
    return setup.mode if setup.streams else f"{setup.mode}off"


class _Stage:
    """A play's host name starts with its route: direct, bare, or the name of a proxy's setup."""

    def __init__(self, folder: Path, command: Sequence[str], is_verbose: bool) -> None:
        self._folder, self._command, self._is_verbose = folder, command, is_verbose
        self._server = Server()
        self._proxies: dict[str, Proxy] = {}
        self._browsers: dict[str, Browser] = {}
        self._seats = {name: asyncio.Semaphore(count) for name, count in _SEATS.items()}
        self._idle_tabs: dict[str, list[str]] = {name: [] for name in _BROWSERS}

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
            for name in {scene.browser for scene in scenes} & _BROWSERS.keys():
                kind, programs = _BROWSERS[name]
                executable = next(filter(None, map(shutil.which, programs)), programs[0])
                self._browsers[name] = kind(executable, self._folder / name, self._proxy_script())
                await stack.enter_async_context(self._browsers[name].running())
            for proxy in self._proxies.values():
                await asyncio.to_thread(proxy.__enter__)
            yield

    def _start_proxy(self, route: str, command: Sequence[str], options: dict[str, str]) -> Proxy:
        options |= {"flow_detail": "0", "termlog_verbosity": "info" if self._is_verbose else "warn"}
        flags = [word for name, value in options.items() for word in ("--set", f"{name}={value}")]
        ports = self._server.ports.values()
        proxy = Proxy(self._folder / route, *flags, ports=ports, command=command, confdir=self._folder)
        self._proxies[route] = proxy
        return proxy

    def _proxy_script(self) -> str:
        """A browser's requests of its own go to the scenes' server, which refuses them."""
        ways = {route: f"PROXY 127.0.0.1:{proxy.port}" for route, proxy in self._proxies.items()}
        return f"""function FindProxyForURL(url, host) {{
            const way = dnsDomainIs(host, ".{DOMAIN}") && {ways | {_DIRECT: "DIRECT"}}[host.split("-")[0]];
            return way || "PROXY 127.0.0.1:{self._server.ports["http"]}";
        }}"""

    def output(self) -> list[str]:
        return [line for proxy in self._proxies.values() for line in proxy.output().splitlines()]

    async def judge(self, scene: Scene) -> Verdict:
        verdict = Verdict(scene, [], [])

        async def play_both_ways() -> None:
            verdict.direct.append(await self._play(scene, _DIRECT))
            verdict.proxied.append(await self._play(scene, _route_of(scene.setup)))

        async with self._seats[scene.browser]:
            await play_both_ways()
            if verdict.lost and scene.setup.buffers_like_mitmproxy:
                verdict.bare.append(await self._play(scene, _BARE))
            while verdict.is_suspect and len(verdict.direct) < _PLAYS_OF_A_SUSPECT:
                await play_both_ways()
        return verdict

    async def _play(self, scene: Scene, route: str) -> Aspects:
        proxy_url = None if route == _DIRECT else self._proxies[route].url
        if proxy_url and self._proxies[route].process.poll() is not None:
            raise RuntimeError(f"the proxy has ended:\n{self._proxies[route].output()}")
        with self._server.site(scene.files, scene.protocol, route) as site:
            if scene.browser == "curl":
                return await CurlVisitor(scene, site, proxy_url).play()
            browser, idle = self._browsers[scene.browser], self._idle_tabs[scene.browser]
            tab = idle.pop() if idle else await browser.new_tab()
            seen = await BrowserVisitor(scene, site, proxy_url, browser, tab).play()
            if "stopped" not in seen:  # Else the tab may be stuck.
                idle.append(tab)
            return seen
