"""Headless Chromium over the DevTools protocol, and Firefox over WebDriver BiDi.

Playwright cannot drive Debian's Firefox, and its bookkeeping for a page costs more than a scene does.
"""

import abc
import asyncio
import base64
import collections
import contextlib
import itertools
import json
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

_START_SECONDS = 120
# Chromium's default encoding in a locale. It matters little, since even an ASCII page is guessed at.
_DEFAULT_ENCODINGS = {"ru": "windows-1251", "ja": "Shift_JIS"}


class BrowserError(Exception):
    """A command failed, as it does when its document goes away."""


class Download(NamedTuple):
    name: str
    content: bytes | None  # None if it failed


class Browser(abc.ABC):
    """Tabs and frames are named by the browser's own ids."""

    def __init__(self, executable: str, folder: Path, proxy_script: str, locale: str = "") -> None:
        self._executable, self._folder, self._locale = executable, folder, locale
        self._profile, self._saved = folder / "profile", folder / "saved"
        script = base64.b64encode(proxy_script.encode()).decode()
        self._proxy_script_url = f"data:application/x-ns-proxy-autoconfig;base64,{script}"
        self._serials = itertools.count(1)
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self.downloads: dict[str, asyncio.Queue[Download]] = collections.defaultdict(asyncio.Queue)  # by URL
        self.has_stopped: dict[str, asyncio.Event] = collections.defaultdict(asyncio.Event)  # by tab

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._profile.mkdir(parents=True)
        self._saved.mkdir()
        home = {"HOME": str(self._folder), "TMPDIR": str(self._folder)}
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            self._prepare(), stdout=quiet, stderr=quiet, env=os.environ | home, start_new_session=True
        )
        try:
            async with aiohttp.ClientSession() as client:
                address = await asyncio.wait_for(self._await_address(process), _START_SECONDS)
                self._socket = await client.ws_connect(address, max_msg_size=0)
                listener = asyncio.create_task(self._listen())
                try:
                    await self._begin()
                    yield
                finally:
                    listener.cancel()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    async def _await_address(self, process: subprocess.Popen[bytes]) -> str:
        while process.poll() is None:
            with contextlib.suppress(FileNotFoundError, ValueError):
                return self._address()
            await asyncio.sleep(0.05)
        raise RuntimeError(f"{self._executable} ended with status {process.returncode}")

    async def _listen(self) -> None:
        async for frame in self._socket:
            message = json.loads(frame.data)
            if "method" in message:
                self._notice(message["method"], message["params"], message.get("sessionId", ""))
            elif (answer := self._answers.get(message["id"])) and not answer.done():
                answer.set_result(message)

    async def _call(self, method: str, session: str | None = None, /, **params: Any) -> Any:
        if self._socket.closed:
            raise RuntimeError(f"{self._executable} has gone")
        serial = next(self._serials)
        self._answers[serial] = asyncio.get_running_loop().create_future()
        try:
            addressee = {"sessionId": session} if session else {}
            await self._socket.send_json({"id": serial, "method": method, "params": params, **addressee})
            answer = await self._answers[serial]
        finally:
            del self._answers[serial]
        if "error" in answer:
            raise BrowserError(answer)
        return answer["result"]

    def _end_download(self, url: str, name: str, file: Path | None) -> None:
        self.downloads[url].put_nowait(Download(name, file.read_bytes() if file else None))
        if file:
            file.unlink(missing_ok=True)

    @abc.abstractmethod
    def _prepare(self) -> Sequence[str]:
        """Write the profile, and return the command."""

    @abc.abstractmethod
    def _address(self) -> str: ...

    @abc.abstractmethod
    async def _begin(self) -> None: ...

    @abc.abstractmethod
    def _notice(self, event: str, details: dict[str, Any], tab: str) -> None: ...

    @abc.abstractmethod
    async def new_tab(self) -> str: ...

    @abc.abstractmethod
    async def go(self, tab: str, url: str) -> None:
        """Start a navigation, as if its address had been typed."""

    @abc.abstractmethod
    async def frames(self, tab: str) -> list[str]:
        """The tab's frames at any depth, without its top document."""

    @abc.abstractmethod
    async def run(self, tab: str, script: str, frame: str | None = None) -> str:
        """Evaluate an expression that gives a string or a promise of one, as the user's own act."""


class Chromium(Browser):
    """A document that was cut stays "loading" to its scripts, so `has_stopped` tells of its end."""

    def _prepare(self) -> Sequence[str]:
        if self._locale:
            settings = {"charset_default": _DEFAULT_ENCODINGS[self._locale]}
            (self._profile / "Default").mkdir()
            (self._profile / "Default/Preferences").write_text(json.dumps({"intl": settings}))
        unused = (
            "BackForwardCache,HttpsUpgrades,MediaRouter,OptimizationHints,ProactivelySwapBrowsingInstance,"
            "RenderDocument,Translate,AutofillServerCommunication,PaintHolding,SpareRendererForSitePerProcess"
        )
        return [
            self._executable,
            "--headless",
            "--no-sandbox",
            "--no-first-run",
            "--remote-debugging-port=0",
            f"--user-data-dir={self._profile}",
            f"--proxy-pac-url={self._proxy_script_url}",
            "--host-resolver-rules=MAP *.scenes?test* 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--ignore-certificate-errors",
            "--password-store=basic",
            # Tabs in the background must run as the one in front does.
            "--disable-background-timer-throttling",
            "--disable-renderer-backgrounding",
            "--disable-ipc-flooding-protection",
            # These only make a page load cheaper.
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-extensions",
            "--disable-site-isolation-trials",
            "--process-per-site",
            f"--disable-features={unused}",
            "about:blank",
        ]

    def _address(self) -> str:
        port, path = (self._profile / "DevToolsActivePort").read_text().split()
        return f"ws://127.0.0.1:{port}{path}"

    async def _begin(self) -> None:
        self._begun: dict[str, tuple[str, str]] = {}  # the URL and name of each download
        self._loading: set[str] = set()  # top frames with a new document
        saving = {"behavior": "allowAndName", "downloadPath": str(self._saved), "eventsEnabled": True}
        await self._call("Browser.setDownloadBehavior", **saving)

    def _notice(self, event: str, details: dict[str, Any], tab: str) -> None:
        if event == "Browser.downloadWillBegin":
            self._begun[details["guid"]] = details["url"], details["suggestedFilename"]
        elif event == "Browser.downloadProgress" and details["state"] != "inProgress":
            file = self._saved / details["guid"] if details["state"] == "completed" else None
            if begun := self._begun.pop(details["guid"], None):
                self._end_download(*begun, file)
        elif event == "Page.frameNavigated" and "parentId" not in details["frame"]:
            self._loading.add(details["frame"]["id"])
        elif event == "Page.frameStoppedLoading" and details["frameId"] in self._loading:
            self._loading.remove(details["frameId"])
            self.has_stopped[tab].set()

    async def new_tab(self) -> str:
        # A hidden tab has no title, icon or history to keep, which halves the cost of a scene.
        target = await self._call("Target.createTarget", url="about:blank", background=True, hidden=True)
        tab = str((await self._call("Target.attachToTarget", **target, flatten=True))["sessionId"])
        await self._call("Page.enable", tab)
        return tab

    async def go(self, tab: str, url: str) -> None:
        await self._call("Page.navigate", tab, url=url, transitionType="typed")

    async def frames(self, tab: str) -> list[str]:
        nodes = [(await self._call("Page.getFrameTree", tab))["frameTree"]]
        for node in nodes:
            nodes += node.get("childFrames", [])
        return [node["frame"]["id"] for node in nodes[1:]]

    async def run(self, tab: str, script: str, frame: str | None = None) -> str:
        where = {}
        if frame:
            world = await self._call("Page.createIsolatedWorld", tab, frameId=frame, worldName="visitor")
            where["contextId"] = world["executionContextId"]
        answer = await self._call(
            "Runtime.evaluate", tab, expression=script, awaitPromise=True, userGesture=True, **where
        )
        if "exceptionDetails" in answer:
            raise BrowserError(answer)
        return str(answer["result"].get("value"))


class Firefox(Browser):
    def _prepare(self) -> Sequence[str]:
        preferences = {
            "network.proxy.type": 2,
            "network.proxy.autoconfig_url": self._proxy_script_url,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
            "network.dns.forceResolve": "127.0.0.1",
            "network.trr.mode": 5,
            "dom.security.https_first": False,
            "dom.block_download_insecure": False,
            "browser.download.folderList": 2,
            "browser.download.dir": str(self._saved),
            "browser.download.alwaysOpenPanel": False,
            # Tabs in the background must run as the one in front does.
            "dom.min_background_timeout_value": 4,
            "dom.timeout.enable_budget_timer_throttling": False,
            "dom.ipc.processPriorityManager.enabled": False,
            "media.block-autoplay-until-in-foreground": False,
            # These only make a page load cheaper.
            "fission.autostart": False,
            "dom.ipc.processCount": 1,
            "dom.ipc.processPrelaunch.enabled": False,
            "browser.sessionhistory.max_entries": 2,
            "browser.sessionhistory.max_total_viewers": 0,
            "browser.cache.disk.enable": False,
            "browser.chrome.site_icons": False,
            "browser.translations.enable": False,
            "places.history.enabled": False,
            "reader.parse-on-load.enabled": False,
            "layout.frame_rate": 1,
            "ui.prefersReducedMotion": 1,
        }
        lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});" for key, value in preferences.items())
        (self._profile / "user.js").write_text("\n".join(lines))
        flags = ["--headless", "--no-remote", "--remote-debugging-port=0"]
        return [self._executable, *flags, "--profile", str(self._profile)]

    def _address(self) -> str:
        server = json.loads((self._profile / "WebDriverBiDiServer.json").read_text())
        return f"ws://127.0.0.1:{server['ws_port']}/session"

    async def _begin(self) -> None:
        await self._call("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        await self._call("session.subscribe", events=["browsingContext.downloadEnd"])

    def _notice(self, event: str, details: dict[str, Any], tab: str) -> None:
        file = Path(details["filepath"]) if details["status"] == "complete" else None
        self._end_download(details["url"], file.name if file else "", file)

    async def new_tab(self) -> str:
        return str((await self._call("browsingContext.create", type="tab", background=True))["context"])

    async def go(self, tab: str, url: str) -> None:
        await self._call("browsingContext.navigate", context=tab, url=url, wait="none")

    async def frames(self, tab: str) -> list[str]:
        nodes = (await self._call("browsingContext.getTree", root=tab))["contexts"]
        for node in nodes:
            nodes += node["children"]
        return [node["context"] for node in nodes[1:]]

    async def run(self, tab: str, script: str, frame: str | None = None) -> str:
        target = {"context": frame or tab}
        answer = await self._call(
            "script.evaluate", expression=script, target=target, awaitPromise=True, userActivation=True
        )
        if answer["type"] != "success":
            raise BrowserError(answer)
        return str(answer["result"].get("value"))
