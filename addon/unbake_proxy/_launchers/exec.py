"""Runs `exec`: one command, with a proxy and its authority in that command's environment alone."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from mitmproxy import connection, ctx, http
from tabulate import tabulate

from unbake_proxy._launchers import config, environment, session
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.site_log import Refusal, SiteLog
from unbake_proxy._mitmproxy_internals import add_beside_scripts, take_deferred_options

_SIGNALS = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")
_DEFAULTS = {"unbake_header": "true", "unbake_dashboard": "off"}
_SITES_SHOWN = 20
_QUIET_SECONDS = 10  # Java or a browser takes a few to start.
_ADVICE = "Does the command follow https_proxy? See docs/crawling.md for what each client needs."


def run(command: Sequence[str], settings: Sequence[str]) -> int:
    """`settings` are the proxy's, as NAME=VALUE. Returns the status that a shell would."""
    if not (program := shutil.which(command[0])):  # Windows itself would not find npm.cmd by "npm".
        is_there = os.sep in command[0] and Path(command[0]).exists()
        cause = "cannot be run" if is_there else "was not found"
        print(f"unbake-proxy: {command[0]!a} {cause}", file=sys.stderr)
        return 126 if is_there else 127
    if program.lower().endswith((".cmd", ".bat")) and re.search('[&|<>^"\n]', "".join(command[1:])):
        raise ValueError(f'{program} would take & | < > ^ or " for a command. Run the program that it starts')
    names = {setting.partition("=")[0] for setting in settings}
    for name in ("no_proxy", "NO_PROXY"):  # It would also hide the system's settings from `getproxies`.
        os.environ.pop(name, None)
    # Skipping the user's proxy would show their address to sites.
    if urllib.request.getproxies().keys() & {"http", "https", "all", "socks"} and "mode" not in names:
        raise ValueError(
            "your environment or system names another proxy. Add --set mode=upstream:URL to go on through it,"
            " or --set mode=regular to reach sites directly"
        )
    numbers = {getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)}
    ignored = {number for number in numbers if signal.getsignal(number) == signal.SIG_IGN}  # as by nohup
    crawl = _Crawl()

    def start(proxy: session.RunningProxy) -> subprocess.Popen[bytes]:
        if unknown := take_deferred_options("")[0]:
            raise ValueError(f"there is no option {min(unknown)!a}. `unbake-proxy --options` lists them")
        if (login := ctx.options.proxyauth) and login.startswith(("@", "ldap")):
            raise ValueError("exec must tell the command the password. Write proxyauth=USER:PASSWORD")
        crawl.watch(proxy.site_log)
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)
        variables = os.environ | environment.variables(proxy, login, roots)
        process = session.start_program([program, *command[1:]], env=variables, close_fds=False)
        for number in numbers - ignored:
            if sys.platform == "win32":  # The console sends Ctrl-C to the command too.
                signal.signal(number, signal.SIG_IGN)
            else:
                asyncio.get_running_loop().add_signal_handler(number, _pass_on, number, process)
        return process

    with tempfile.TemporaryDirectory(prefix="unbake-") as folder, contextlib.redirect_stdout(sys.stderr):
        roots = Path(folder, "roots.pem")
        roots.write_bytes(environment.trusted_authorities())
        defaults = _DEFAULTS | {"confdir": folder, "ssl_verify_upstream_trusted_ca": str(roots)}
        if not names & {"unbake_db", "confdir"}:
            defaults["unbake_db"] = str(config.find_database([]) or "off")
        # We load the addon with -s, which would replace the user's `--set scripts=`. So both use -s.
        flags = [f"--{each}" if each.startswith("scripts=") else f"--set={each}" for each in settings]
        status = session.run(start, flags, defaults)
        crawl.report()
    return 1 if status is None else status if status >= 0 else 128 - status


class _Crawl:
    """An addon that counts the decisions, and never answers in a server's name."""

    def __init__(self) -> None:
        self._sites: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._refused: dict[str, Refusal] = {}

    def watch(self, site_log: SiteLog) -> None:
        self._refused = site_log.refused
        site_log.watchers.append(self._count)
        notice = f"unbake: nothing has come through the proxy in {_QUIET_SECONDS} s. {_ADVICE}"
        self._notice = asyncio.get_running_loop().call_later(_QUIET_SECONDS, print, notice)
        add_beside_scripts(self, after=False)

    def client_connected(self, client: connection.Client) -> None:
        self._notice.cancel()

    def error(self, flow: http.HTTPFlow) -> None:
        if flow.killable:  # Hang up. A crawler would store mitmproxy's 502 as the site's answer.
            flow.kill()  # type: ignore[no-untyped-call]

    def _count(self, decision: Decision) -> None:
        self._sites[decision.site][f"{decision.action} {decision.encoding or ''}".strip()] += 1

    def report(self) -> None:
        print(_table(self._sites) if self._sites else f"unbake: no text response came through. {_ADVICE}")
        for site, refusal in self._refused.items():
            print(
                f"unbake: refused the certificate of {site!a}, since {refusal.reason}: {refusal.fingerprint}"
            )


def _pass_on(number: int, process: subprocess.Popen[bytes]) -> None:
    """A terminal sends Ctrl-C to the command too, and many crawlers take a second one as "stop at once"."""
    with contextlib.suppress(OSError), Path("/dev/tty").open("rb") as terminal:
        if number in (signal.SIGINT, signal.SIGQUIT) and os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
            return
    process.send_signal(number)


def _table(sites: dict[str, Counter[str]]) -> str:
    rows = []
    for site in sorted(sites, key=lambda site: -sites[site].total())[:_SITES_SHOWN]:
        kinds = [f"{count} {kind}" for kind, count in sites[site].most_common()]
        rows.append((site, sites[site].total(), ", ".join(kinds[:4] + ["..."] * (len(kinds) > 4))))
    more = f"\nand {len(sites) - len(rows)} more sites" if len(sites) > len(rows) else ""
    return tabulate(rows, ("SITE", "RESPONSES", "DECISIONS"), "plain") + more
