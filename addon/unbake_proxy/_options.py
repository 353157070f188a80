"""The addon's mitmproxy options."""

import argparse
import difflib
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitmproxy import addonmanager, ctx, exceptions

from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import database_path
from unbake_proxy._mitmproxy_internals import take_deferred_options

# The name that reaches the dashboard through the proxy. RFC 6761 reserves .test, so no real site has it.
DASHBOARD_HOST = "unbake.test"
MODES = ("fill", "repair", "mend", "observe")
AUDIENCES = ("local", "all", "off")


@dataclass(frozen=True, slots=True)
class Settings:
    mode: str = "repair"
    min_confidence: float = 0.3  # the highest of the values that leave the most pages right in Chromium
    stream: bool = False
    utf8: bool = False
    header: bool = False
    dashboard: str = "local"
    db: Path | None = None
    max_decisions: int = 200_000  # under 50 MB, at about 220 bytes a row
    log_all: bool = False
    metrics: str = ""  # an address, or empty for none
    only: tuple[Pattern, ...] = ()  # empty for every site
    console_megabytes: int = 0  # 0 for no bound


_HELP = {
    "mode": "fill labels text that has no usable charset, repair also corrects false labels, mend also"
    " rewrites text that is wrong under every label, observe only logs.",
    "min_confidence": "From 0 to 1. Under this confidence, the guess is left to the browser.",
    "stream": "Stream large uploads and whatever unbake would not change. Hold a page that may need a label"
    " for up to 3 s, a script for 10 s, and text for unbake_utf8 for 30 s. When off, only events stream.",
    "utf8": "Deliver legacy text as UTF-8, for clients that ignore labels.",
    "header": "Add response headers that say what unbake decided.",
    "only": "Touch only these sites, such as example.com or *.example.com, and bypass all others.",
    "console_megabytes": "The console and mitmweb drop their oldest flows past this size. 0 keeps them all.",
    "db": 'The SQLite file for the log, the site memory and pins, or "off" to keep nothing on disk.',
    "db_max_decisions": "The number of decisions that the log keeps. Pins and site totals are never dropped.",
    "log_all": "Log the path of every text response, not only of those that unbake changed or flagged.",
    "metrics": "Serve Prometheus metrics at PORT (on loopback) or at HOST:PORT. Needs the metrics extra.",
    "dashboard": "Who may unlock the dashboard: this machine (local), every client (all) or nobody (off).",
}


def declare(loader: addonmanager.Loader, *, is_launched: bool) -> None:
    """`is_launched` is true under `unbake-proxy`, which streams and bounds the flow list by default."""
    defaults = Settings()

    def add(name: str, kind: Any, default: object, choices: Sequence[str] | None = None) -> None:
        loader.add_option(f"unbake_{name}", kind, default, _HELP[name], choices)

    add("mode", str, defaults.mode, MODES)
    add("min_confidence", str, str(defaults.min_confidence))  # mitmproxy has no option type for fractions.
    add("stream", bool, is_launched)
    add("utf8", bool, defaults.utf8)
    add("header", bool, defaults.header)
    add("only", Sequence[str], [])
    # 50 MB hold the last few hundred pages. A plain mitmproxy keeps every flow, as its users expect.
    add("console_megabytes", int, 50 if is_launched else 0)
    add("db", str, str(database_path(None)))
    add("db_max_decisions", int, defaults.max_decisions)
    add("log_all", bool, defaults.log_all)
    add("metrics", str, "off")
    add("dashboard", str, defaults.dashboard, AUDIENCES)


def apply_given_values() -> None:
    """Apply what `--set` and config.yaml gave before the addon loaded, or raise ValueError.

    mitmproxy would ignore a misspelt name, unload the addon over a bad value, and let the file beat the flag.
    """
    from_flags, from_file = take_deferred_options("unbake")
    for name, _, value in (setting.partition("=") for setting in set_flags(sys.argv[1:])):
        if name in from_file:
            from_flags.setdefault(name, []).append(value)
    ours = [name for name, _ in ctx.options.items() if name.startswith("unbake_")]  # type: ignore[no-untyped-call]
    for name in (*from_flags, *from_file):
        if name not in ours:
            nearest = difflib.get_close_matches(name.lower(), ours, n=1, cutoff=0)[0]
            raise ValueError(f"there is no option {name!a}. Did you mean {nearest}?")
        try:
            if name in from_flags:
                ctx.options.set(*[f"{name}={value}" for value in from_flags[name]] or [name])
            else:
                setattr(ctx.options, name, _as_declared(from_file[name], ctx.options.default(name)))
        except (exceptions.OptionsError, TypeError) as error:
            raise ValueError(str(error) if name in str(error) else f"{name}: {error}") from None


def set_flags(arguments: Sequence[str]) -> list[str]:
    """The NAME=VALUE of each `--set` in a command line."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--set", action="append", default=[])
    return list(parser.parse_known_args(arguments)[0].set)


def _as_declared(value: object, default: object) -> object:
    """Convert what YAML gives: a boolean for `off`, a number for `0.9`, and a string for a single site."""
    if isinstance(default, str) and isinstance(value, int | float):
        return "off" if value is False else str(value)
    return [value] if isinstance(default, list) and isinstance(value, str) else value


def read() -> Settings:
    """The current values, or a ValueError that says which is wrong."""
    options = ctx.options
    metrics = options.unbake_metrics.strip()
    if options.unbake_db_max_decisions < 1:
        raise ValueError("unbake_db_max_decisions must be 1 or more")
    if options.unbake_console_megabytes < 0:
        raise ValueError("unbake_console_megabytes must be 0 or more")
    return Settings(
        mode=_one_of("unbake_mode", MODES),
        min_confidence=_fraction("unbake_min_confidence"),
        stream=options.unbake_stream,
        utf8=options.unbake_utf8,
        header=options.unbake_header,
        dashboard=_one_of("unbake_dashboard", AUDIENCES),
        db=database_path(options.unbake_db),
        max_decisions=options.unbake_db_max_decisions,
        log_all=options.unbake_log_all,
        metrics="" if metrics.lower() == "off" else metrics,
        only=_sites("unbake_only"),
        console_megabytes=options.unbake_console_megabytes,
    )


def _one_of(name: str, choices: tuple[str, ...]) -> str:
    value: str = getattr(ctx.options, name)
    if value.strip().lower() not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!a}")
    return value.strip().lower()


def _fraction(name: str) -> float:
    value: str = getattr(ctx.options, name)
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not 0 <= number <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, such as 0.9, not {value!a}")
    return number


def _sites(name: str) -> tuple[Pattern, ...]:
    words = " ".join(getattr(ctx.options, name)).replace(",", " ").split()
    try:
        patterns = tuple(map(Pattern.parse, words))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    for pattern in patterns:
        if pattern.path:
            raise ValueError(f"{name} takes whole sites, since HTTPS hides the path. Write {pattern.host}")
    return patterns
