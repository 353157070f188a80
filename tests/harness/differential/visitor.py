"""Takes a scene's steps on one site, and notes what a visitor gets."""

import asyncio
import contextlib
import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aiohttp

from tests.harness.differential.browsers import Browser, BrowserError, Chromium, Download
from tests.harness.differential.scene import FAILED, Aspects, Scene, Step
from tests.harness.differential.server import Site

_SCRIPT = Path(__file__).with_name("visitor.js").read_text().strip()
# Far more than any scene's pauses, so that a busy machine changes no result.
_PATIENCE_SECONDS = 60
_AS_A_NAVIGATION = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Upgrade-Insecure-Requests": "1"}


class Visitor:
    """Each public method but `play` is a step's action, and takes the step's `path` and `how`."""

    def __init__(self, scene: Scene, site: Site, proxy_url: str | None) -> None:
        self._scene, self._site, self._proxy_url = scene, site, proxy_url
        self._seen: Aspects = {}

    async def play(self, steps: Sequence[Step]) -> Aspects:
        """An aspect that could not be observed is missing, and so is wrong."""
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                for action, path, how in steps:
                    await getattr(self, action)(path, how)
        except TimeoutError:
            self._seen["stopped"] = f"no end to {action} {path}"
        except (BrowserError, aiohttp.ClientError) as error:
            self._seen["stopped"] = f"{action} {path}: {error}"
        return self._seen | {f"revalidated {path}": "true" for path in self._site.revalidated}

    async def know(self, path: str, how: str) -> None:
        """Let the proxy see a page, as if from an earlier visit. This spares the browser a load."""
        if self._proxy_url:
            async with aiohttp.ClientSession(headers=_AS_A_NAVIGATION) as client:
                response = await client.get(self._site.url + path, proxy=self._proxy_url, ssl=False)
                await response.read()


class CurlVisitor(Visitor):
    async def curl(self, path: str, how: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "saved")
            status = await self._transfer(path, file)
            if how == "resume":
                self._seen[f"first exit {path}"] = status
                status = await self._transfer(path, file, "--continue-at", "-")
            self._seen[f"exit {path}"] = status
            self._seen[f"saved {path}"] = file.read_bytes() if file.exists() else FAILED

    async def _transfer(self, path: str, file: Path, *flags: str) -> str:
        route = ["--proxy", self._proxy_url or "", "--noproxy", ""]
        if not self._proxy_url:
            route += ["--connect-to", "::127.0.0.1:"]
        arguments = ["-q", "--silent", "--insecure", *route, *flags, "-o", str(file), self._site.url + path]
        process = await asyncio.create_subprocess_exec("curl", *arguments)
        try:
            return str(await process.wait())
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()


class BrowserVisitor(Visitor):
    def __init__(self, scene: Scene, site: Site, proxy_url: str | None, browser: Browser, tab: str) -> None:
        super().__init__(scene, site, proxy_url)
        self._browser, self._tab = browser, tab

    async def open(self, path: str, how: str) -> None:
        """Type an address."""
        await self._leave()
        with contextlib.suppress(BrowserError):  # A load that fails shows in what is seen afterwards.
            await self._browser.go(self._tab, self._site.url + path)
        await self._await_page_or_file(path)

    async def follow(self, path: str, how: str) -> None:
        """Click a link."""
        await self._leave()
        await self._do("click", f"a[href='{path}']")
        await self._await_page_or_file(path)

    async def follow_in_frame(self, path: str, how: str) -> None:
        """Click a link in the first frame, which opens in another."""
        await self._do("clickInFrame", f"a[href='{path}']")

    async def look(self, path: str, how: str) -> None:
        """Read every frame, send its form and click its link."""
        if await self._look_at(None):
            for frame in await self._browser.frames(self._tab):
                await self._look_at(frame)

    async def install(self, path: str, how: str) -> None:
        """Register a service worker. Its own script serves as the page, which teaches the proxy nothing."""
        await self.open(path, how)
        await self._do("install", path)

    async def ask(self, path: str, how: str) -> None:
        """Make a request as a script of the page would."""
        self._seen[f"{how} {path}"] = await self._do("ask", path, how)

    async def _look_at(self, frame: str | None) -> bool:
        """Returns whether the document has frames."""
        found = await self._do("look", frame=frame)
        path = found["path"]
        self._seen |= {f"{aspect} {path}": value for aspect, value in found["seen"].items()}
        if found["form"]:
            await self._do("submit", self._scene.typed, frame=frame)
            self._seen[f"form {path}"] = await self._site.inbox.get()
        if found["link"]:
            await self._do("click", "#query", frame=frame)
            self._seen[f"link {path}"] = await self._site.inbox.get()
        return bool(found["frames"])

    async def _leave(self) -> None:
        await self._do("leave")
        self._browser.has_stopped[self._tab].clear()

    async def _await_page_or_file(self, path: str) -> None:
        url = self._site.url + path
        page = asyncio.create_task(self._await_page(path))
        file = asyncio.create_task(self._browser.downloads[url].get())
        try:
            await asyncio.wait([page, file], return_when=asyncio.FIRST_COMPLETED)
            self._note_file(path, file.result() if file.done() else Download("", None))
        finally:
            page.cancel()
            file.cancel()
            del self._browser.downloads[url]

    def _note_file(self, path: str, download: Download) -> None:
        self._seen[f"saved {path}"] = FAILED if download.content is None else download.content
        # Firefox numbers a name that another play is saving at the same time.
        self._seen[f"name {path}"] = re.sub(r"\(\d+\)", "", download.name)

    async def _await_page(self, path: str) -> None:
        if isinstance(self._browser, Chromium):
            await self._browser.has_stopped[self._tab].wait()
            return
        while True:
            try:
                await self._do("arrive", self._site.files[path].cut_at is not None)
                return
            except BrowserError:  # The document that was asked has been replaced.
                await asyncio.sleep(0.02)

    async def _do(self, action: str, *arguments: object, frame: str | None = None) -> Any:
        call = f"{_SCRIPT}.{action}(...{json.dumps(arguments)})"
        script = f"Promise.resolve(\n{call}).then((result) => JSON.stringify(result ?? null))"
        return json.loads(await self._browser.run(self._tab, script, frame))
