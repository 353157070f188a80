"""Runs `browse`: prepares the profile, and opens the browser once the proxy is ready."""

import contextlib
import functools
import html
import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import urlencode

import filelock
import psutil

from unbake_proxy._launchers import config, session
from unbake_proxy._launchers.browse import chromium, firefox
from unbake_proxy._launchers.browse.browsers import Browser, running_on
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import Pattern
from unbake_proxy._options import set_flags

_ERROR_TAIL_BYTES = 2000  # shown of what a failed browser printed


class BrowseOptions(NamedTuple):
    browser: Browser
    folder: Path  # holds the browser's profile and the proxy's confdir
    url: str | None
    direct: Sequence[Pattern]
    browser_flags: Sequence[str]
    proxy_flags: Sequence[str]
    watcher: Callable[[Decision], None]


def browse(options: BrowseOptions) -> None:
    """Raises ValueError, with a message for the user, if the browser cannot start or fails."""
    name, folder = options.browser.name, options.folder
    defaults = _proxy_defaults(options)
    _create_folder(folder)
    find_browsers = functools.partial(running_on, folder / "profile")
    # After a failed start, mitmproxy's log handlers outlive their event loop, and any record breaks them.
    logging.getLogger("filelock").propagate = False
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(filelock.Timeout):
            stack.enter_context(lock := filelock.FileLock(folder / "unbake.lock", timeout=0))
        # A browser left from an earlier run would take the new window, and send it to a dead port.
        if not lock.is_locked or find_browsers():
            raise ValueError(f"{name} is already open on {folder}. Close it, or give another --profile")
        errors = stack.enter_context(tempfile.TemporaryFile())
        start = functools.partial(_open, options, errors)
        status = session.run(start, options.proxy_flags, defaults, is_still_needed=find_browsers)
        for relaunched in find_browsers():
            with contextlib.suppress(psutil.Error):
                relaunched.terminate()
        # Ctrl-C reaches the browser too, and may end it before the proxy hears of it.
        if status not in (None, 0, -signal.SIGINT):
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _ERROR_TAIL_BYTES))
            output = errors.read().decode(errors="replace").strip()
            raise ValueError(f"{name} ended with status {status}.\n{output}".strip())


def _proxy_defaults(options: BrowseOptions) -> dict[str, str]:
    defaults = {"confdir": str(options.folder / "mitmproxy")}
    if not options.browser.is_firefox:
        defaults["ignore_hosts"] = chromium.SERVICE_HOSTS
    # The profile has a confdir of its own, but shares the pins of the user's other proxies.
    is_db_given = any(flag.startswith("unbake_db=") for flag in set_flags(options.proxy_flags))
    if not is_db_given and (db := config.configured_database(config.MITMPROXY_FOLDER)) is not None:
        defaults["unbake_db"] = db
    return defaults


def address_of(typed: str) -> str:
    """A URL that no browser can take for a flag, a file or a search. A bare host gets http://."""
    typed = typed.strip()
    return typed if re.match(r"[A-Za-z][\w+.-]*://|about:", typed) else f"http://{typed}"


def _create_folder(folder: Path) -> None:
    """We replace files in the folder, so it must be new, empty or ours."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / "profile").is_dir():
        raise ValueError(f"{folder} holds other files. Give --profile a new or empty folder")
    (folder / "profile").mkdir(mode=0o700, exist_ok=True)


def _open(options: BrowseOptions, errors: IO[bytes], proxy: session.RunningProxy) -> subprocess.Popen[bytes]:
    browser, folder = options.browser, options.folder
    # Our *.example.com includes example.com, and a browser's does not.
    domains = [site._replace(host=site.host[2:]) for site in options.direct if site.host.startswith("*.")]
    setup = folder / "profile", proxy.port, proxy.authority, [*options.direct, *domains]
    if browser.is_firefox:
        arguments = [*firefox.prepare(browser.program, *setup), *options.browser_flags]
    else:
        arguments = chromium.prepare(*setup, options.browser_flags)
    command = [str(browser.program), *arguments, *_first_pages(options, proxy.dashboard_link)]
    process = session.start_program(command, stdin=subprocess.DEVNULL, stderr=errors)
    print(
        f"unbake: {browser.name} is open, through 127.0.0.1:{proxy.port}, with its profile in {folder}."
        f" Dashboard: {proxy.dashboard_link or 'off'}\n"
        f"Database: {proxy.site_log.store.path or 'off'}. Close the browser or press Ctrl-C to end both.",
        file=sys.stderr,
    )
    proxy.site_log.watchers.append(options.watcher)
    return process


def _first_pages(options: BrowseOptions, link: str | None) -> list[str]:
    """The user's URL, and a private file that redirects to the link that unlocks the dashboard.

    The link itself holds the secret, and every user of the machine can read a command line.
    """
    pages = [address_of(options.url)] if options.url else []
    if link and pages and not options.browser.is_firefox:  # Headless Chromium refuses a second tab.
        is_web = pages[0].lower().startswith("http")
        link = f"{link}&{urlencode({'next': pages.pop()})}" if is_web else None
    if link is None:
        return pages
    file = options.folder / "start.html"
    file.unlink(missing_ok=True)
    file.touch(0o600, exist_ok=False)
    file.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">', "ascii")
    return [*pages, file.as_uri()]
