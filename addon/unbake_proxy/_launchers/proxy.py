"""Starts mitmproxy with the addon, on loopback, and with flags that beat config.yaml."""

import argparse
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from typing import Any, TypeVar

from mitmproxy import ctx, master, options
from mitmproxy.proxy.mode_specs import ProxyMode
from mitmproxy.tools import cmdline, dump, main

from unbake_proxy._connections.clients import is_loopback_only
from unbake_proxy._mitmproxy_internals import keep_upstream_password_from_sites, skip_interim_responses
from unbake_proxy._options import set_flags

Master = TypeVar("Master", bound=master.Master)

_SCRIPT = str(resources.files("unbake_proxy") / "_script.py")


def run_alone(ui: str | None, flags: Sequence[str]) -> None:
    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if not has_terminal:  # On Windows a log line about пример.рф would fail, and stall its connection.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    match ui or ("console" if has_terminal else "dump"):
        case "console":
            from mitmproxy.tools.console.master import ConsoleMaster

            run(ConsoleMaster, cmdline.mitmproxy, flags, {})
        case "web":
            from mitmproxy.tools.web.master import WebMaster

            run(WebMaster, cmdline.mitmweb, flags, {})
        case _:
            run(dump.DumpMaster, cmdline.mitmdump, flags, {})


def run(
    make_master: Callable[[options.Options], Master],
    make_parser: Callable[[options.Options], argparse.ArgumentParser],
    flags: Sequence[str],
    defaults: Mapping[str, str],
) -> Master:
    """Run mitmproxy until it ends. `flags` beat config.yaml, and config.yaml beats `defaults`."""
    given = set_flags(flags)
    names = [setting.partition("=")[0] for setting in given]
    default_flags = [f"--set={name}={value}" for name, value in defaults.items() if name not in names]

    def prepare(known: options.Options) -> argparse.ArgumentParser:
        known.errored.connect(_hide_password)
        # mitmproxy reads `filter_args` before it calls `after_config_file`, but only mitmdump defines it.
        parser = make_parser(known)
        parser.set_defaults(filter_args=())
        return parser

    def after_config_file(arguments: argparse.Namespace) -> dict[str, object]:
        # mitmproxy has applied --set, then config.yaml, then flags such as -p. So --set is applied again.
        settings = [each for each in given if getattr(arguments, each.partition("=")[0], None) is None]
        ctx.options.set(*(setting for setting in settings if not setting.endswith("=toggle")), defer=True)
        updates: dict[str, object] = {"mode": [_on_loopback(spec) for spec in ctx.options.mode]}
        if flow_filter := " ".join(arguments.filter_args):  # as mitmdump's own main does
            updates |= dict.fromkeys(("save_stream_filter", "readfile_filter", "dumper_filter"), flow_filter)
        return updates

    keep_upstream_password_from_sites()
    skip_interim_responses()
    master_class: Any = make_master
    ended: Master = main.run(
        master_class, prepare, ["-s", _SCRIPT, *default_flags, *flags], after_config_file
    )
    return ended


def _hide_password(exc: Exception) -> None:
    """mitmproxy quotes a value that it refuses, such as upstream:http://user:password@host."""
    if re.match(r"Invalid (upstream auth|proxy mode specification: \w+:.*@)", str(exc)):
        exc.args = (
            "write the mode as upstream:http://HOST:PORT, and a password as upstream_auth=USER:PASSWORD",
        )


def _on_loopback(spec: str) -> str:
    """Put the address in the mode's own spec. `listen_host` would confine WireGuard to loopback too."""
    mode = ProxyMode.parse(spec)
    if not is_loopback_only(mode):
        return spec
    return f"{spec.rpartition('@')[0] or spec}@127.0.0.1:{mode.listen_port(ctx.options.listen_port)}"
