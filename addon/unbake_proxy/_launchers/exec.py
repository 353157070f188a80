"""Runs `exec`: one command, with a proxy and its authority in that command's environment alone."""

import asyncio
import contextlib
import os
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import certifi
from mitmproxy import ctx
from tabulate import tabulate

from unbake_proxy._launchers import config, session
from unbake_proxy._log.decision import Decision
from unbake_proxy._mitmproxy_internals import take_deferred_options

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# Each names a file of trusted authorities: for OpenSSL and Go, curl, requests, Node, Deno and git.
_CA_VARIABLES = "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS DENO_CERT GIT_SSL_CAINFO"
_SIGNALS = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_DEFAULTS = {"unbake_header": "true", "unbake_dashboard": "off"}
_SITES_SHOWN = 20
_NOTHING_CAME = "unbake: no text response came through the proxy. Does the command follow https_proxy?"


def run(command: Sequence[str], settings: Sequence[str]) -> int:
    """`settings` are the proxy's, as NAME=VALUE. Returns the status that a shell would."""
    if not shutil.which(command[0]):
        is_there = os.sep in command[0] and Path(command[0]).exists()
        print(
            f"unbake-proxy: {command[0]!a} {'cannot be run' if is_there else 'was not found'}",
            file=sys.stderr,
        )
        return 126 if is_there else 127
    names = {setting.partition("=")[0] for setting in settings}
    in_use = [name for name, value in os.environ.items() if value and name.lower() in _PROXY_VARIABLES]
    if in_use and "mode" not in names:  # Skipping the user's proxy would show their address to sites.
        raise ValueError(
            f"{in_use[0]} names another proxy. Add --set mode=upstream:URL to go on through it,"
            " or --set mode=regular to reach sites directly"
        )
    # nohup, for one, leaves signals ignored.
    ignored = [each for each in signal.valid_signals() if signal.getsignal(each) == signal.SIG_IGN]
    sites: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def count(decision: Decision) -> None:
        sites[decision.site][f"{decision.action} {decision.encoding or ''}".strip()] += 1

    def start(proxy: session.RunningProxy) -> subprocess.Popen[bytes]:
        if unknown := take_deferred_options("")[0]:
            raise ValueError(f"there is no option {min(unknown)!a}. `unbake-proxy --options` lists them")
        addons: Any = ctx.master.addons
        addons.get("unbake").site_log.watchers.append(count)
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)
        process = session.start_program(command, env=_environment(proxy, Path(folder)), close_fds=False)
        for number in {getattr(signal, name) for name in _SIGNALS if os.name == "posix"}.difference(ignored):
            asyncio.get_running_loop().add_signal_handler(number, _pass_on, number, process)
        return process

    with tempfile.TemporaryDirectory(prefix="unbake-") as folder, contextlib.redirect_stdout(sys.stderr):
        roots = Path(folder, "roots.pem")
        roots.write_bytes(_trusted_authorities())
        defaults = _DEFAULTS | {"confdir": folder, "ssl_verify_upstream_trusted_ca": str(roots)}
        if not names & {"unbake_db", "confdir"}:
            defaults["unbake_db"] = str(config.find_database() or "off")
        # We load the addon with -s, which would replace the user's `--set scripts=`. So both use -s.
        flags = [f"--{each}" if each.startswith("scripts=") else f"--set={each}" for each in settings]
        status = session.run(start, flags, defaults)
    print(_table(sites) if sites else _NOTHING_CAME, file=sys.stderr)
    return 1 if status is None else status if status >= 0 else 128 - status


def _trusted_authorities() -> bytes:
    """What the command would trust without us. The proxy checks servers against the same."""
    files = {ssl.get_default_verify_paths().cafile or certifi.where()}
    files.update(os.environ.get(name, "") for name in _CA_VARIABLES.split())
    return b"\n".join(file.read_bytes() for file in map(Path, files) if file.is_file())


def _environment(proxy: session.RunningProxy, folder: Path) -> dict[str, str]:
    # A bypassed site shows its own certificate, so the usual authorities must stay.
    bundle, wgetrc = folder / "bundle.pem", folder / "wgetrc"
    bundle.write_bytes(proxy.authority.read_bytes() + (folder / "roots.pem").read_bytes())
    # wget with GnuTLS takes an authority only from its settings file.
    own = Path(os.environ.get("WGETRC") or Path.home() / ".wgetrc")
    wgetrc.write_bytes((own.read_bytes() if own.is_file() else b"") + b"\nca_certificate = " + bytes(bundle))
    environment = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
    for name in _PROXY_VARIABLES:
        environment[name] = environment[name.upper()] = f"http://127.0.0.1:{proxy.port}"
    environment |= dict.fromkeys(_CA_VARIABLES.split(), str(bundle))
    return environment | {"WGETRC": str(wgetrc), "NODE_USE_ENV_PROXY": "1"}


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
