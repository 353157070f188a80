"""A headless Chromium for the proxy's benchmarks and tests."""

import contextlib
from collections.abc import Iterator
from typing import Any

from playwright.sync_api import Browser, Page, ProxySettings, sync_playwright

_FLAGS = (
    # Names under .test stand for 127.0.0.1, as they do for the proxy. No other name can be looked up.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # These only make a page load cheaper.
    "--disable-gpu",
    "--disable-site-isolation-trials",
    "--disable-features=RenderDocument,ProactivelySwapBrowsingInstance,BackForwardCache",
)


@contextlib.contextmanager
def launched(executable: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_FLAGS)


def new_tab(browser: Browser, proxy_url: str | None = None, **settings: Any) -> Page:
    """A tab with a profile of its own."""
    through = ProxySettings(server=proxy_url, bypass="<-loopback>") if proxy_url else None
    return browser.new_context(proxy=through, ignore_https_errors=True, **settings).new_page()
