"""The addon's mitmproxy options."""

import argparse
import contextlib
import difflib
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from mitmproxy import addonmanager, ctx, exceptions

from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import database_path
from unbake_proxy._mitmproxy_internals import take_deferred_options

# The name that reaches the dashboard through the proxy. RFC 6761 reserves .test, so no real site has it.
DASHBOARD_HOST = "unbake.test"
_CHOICES = {"mode": ("fill", "repair", "mend", "observe"), "dashboard": ("local", "all", "off")}


@dataclass(frozen=True, slots=True)
class Settings:
    """Each field is an option, such as `unbake_mode`."""

    mode: str = "repair"
    min_confidence: float = 0.3  # the highest of the values that leave the most pages right in Chromium
    stream: bool = False
    utf8: bool = False
    header: bool = False
    dashboard: str = "local"
    dashboard_address: str = ""
    db: Path | None = None
    db_max_decisions: int = 200_000  # under 50 MB, at about 220 bytes a row
    log_all: bool = False
    metrics: str = "off"  # or an address
    only: tuple[Pattern, ...] = ()  # empty for every site
    console_megabytes: int = 0  # 0 for no bound


class Current(Protocol):
    """The running addon. Read these at each use, since a change of options replaces them."""

    settings: Settings
    site_log: SiteLog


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
    "db_max_decisions": "The number of decisions that the log keeps. Pins are never dropped.",
    "log_all": "Log the path of every text response, not only of those that unbake changed or flagged.",
    "metrics": "Serve Prometheus metrics at PORT (on loopback) or at HOST:PORT. Needs the metrics extra.",
    "dashboard": "Who may unlock the dashboard: this machine (local), every client (all) or nobody (off).",
    "dashboard_address": "Also serve the dashboard at this loopback address, such as 8081 or 127.0.0.1:8081."
    " Reverse mode needs one. Port 0 takes any that is free.",
}


def declare(loader: addonmanager.Loader, *, is_launched: bool) -> None:
    """`is_launched` is true under `unbake-proxy`, which streams and bounds the flow list by default."""
    defaults = asdict(Settings()) | {"only": [], "db": str(database_path(None))}
    defaults["min_confidence"] = str(defaults["min_confidence"])  # mitmproxy has no type for fractions.
    if is_launched:  # 50 MB hold the last few hundred pages.
        defaults |= {"stream": True, "console_megabytes": 50}
    for name, default in defaults.items():
        kind = Sequence[str] if name == "only" else type(default)
        loader.add_option(f"unbake_{name}", kind, default, _HELP[name], _CHOICES.get(name))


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
    values = {name: getattr(ctx.options, f"unbake_{name}") for name in _HELP}
    for name, least in (("db_max_decisions", 1), ("console_megabytes", 0)):
        if values[name] < least:
            raise ValueError(f"unbake_{name} must be {least} or more")
    for name in ("mode", "dashboard", "metrics"):
        values[name] = values[name].strip().lower()
    for name, choices in _CHOICES.items():
        if values[name] not in choices:
            raise ValueError(f"unbake_{name} must be one of {', '.join(choices)}, not {values[name]!a}")
    values["min_confidence"] = _confidence(values["min_confidence"])
    values["db"] = database_path(values["db"])
    values["only"] = _only(values["only"])
    return Settings(**values)


def _confidence(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise ValueError(f"unbake_min_confidence must be a number from 0 to 1, such as 0.9, not {text!a}")


def _only(sites: Sequence[str]) -> tuple[Pattern, ...]:
    try:
        patterns = tuple(map(Pattern.parse, " ".join(sites).replace(",", " ").split()))
    except ValueError as error:
        raise ValueError(f"unbake_only: {error}") from None
    for site in patterns:
        if site.path:
            raise ValueError(f"unbake_only takes whole sites, since HTTPS hides the path. Write {site.host}")
    return patterns
