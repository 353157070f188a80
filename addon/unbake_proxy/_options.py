"""The addon's mitmproxy options."""

import difflib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mitmproxy import addonmanager, ctx, exceptions

from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import database_path

# The name that reaches the dashboard through the proxy. RFC 6761 reserves .test, so no real site has it.
DASHBOARD_HOST = "unbake.test"
MODES = ("fill", "repair", "mend", "observe")
AUDIENCES = ("local", "all", "off")
# The highest value that leaves the most pages right in Chromium: see docs/proxy.md.
DEFAULT_MIN_CONFIDENCE = 0.3
# Under 50 MB, at the soak run's 220 bytes each.
DEFAULT_MAX_DECISIONS = 200_000
# The last few hundred pages. Only in `unbake-proxy`: a plain mitmproxy keeps every flow, as its users expect.
DEFAULT_CONSOLE_MEGABYTES = 50


@dataclass(frozen=True, slots=True)
class Settings:
    mode: str = "fill"
    min_confidence: float = DEFAULT_MIN_CONFIDENCE
    stream: bool = False
    dashboard: str = "local"
    db: Path | None = None
    max_decisions: int = DEFAULT_MAX_DECISIONS
    log_all: bool = False
    only: tuple[Pattern, ...] = ()  # empty for every site
    console_megabytes: int = 0  # 0 for no bound


def declare(loader: addonmanager.Loader, *, for_browsing: bool) -> None:
    loader.add_option(
        "unbake_mode",
        str,
        "fill",
        "fill labels text that has no usable charset, repair also corrects false labels, mend also rewrites"
        " text that is wrong under every label, observe only logs.",
        MODES,
    )
    loader.add_option(
        "unbake_min_confidence",
        str,  # mitmproxy has no option type for fractions
        str(DEFAULT_MIN_CONFIDENCE),
        "From 0 to 1. Under this confidence, the guess is left to the browser.",
    )
    loader.add_option(
        "unbake_stream",
        bool,
        for_browsing,
        "Stream whatever unbake would not change, and hold text that may need a label for 3 s at most."
        " When off, bodies are buffered or streamed as in bare mitmproxy.",
    )
    loader.add_option(
        "unbake_only",
        Sequence[str],
        [],
        "Touch only these sites, such as example.com or *.example.com, and bypass all others.",
    )
    loader.add_option(
        "unbake_console_megabytes",
        int,
        DEFAULT_CONSOLE_MEGABYTES if for_browsing else 0,
        "The console and mitmweb drop their oldest flows past this size. 0 keeps every flow.",
    )
    loader.add_option(
        "unbake_db",
        str,
        str(database_path(None)),
        'The SQLite file for the log, the site memory and pins, or "off" to keep nothing on disk.',
    )
    loader.add_option(
        "unbake_db_max_decisions",
        int,
        DEFAULT_MAX_DECISIONS,
        "The number of decisions that the log keeps. Pins and site totals are never dropped.",
    )
    loader.add_option(
        "unbake_log_all",
        bool,
        False,
        "Log the path of every text response. When off, only those that unbake changed, would have changed"
        " or flagged have their path logged.",
    )
    loader.add_option(
        "unbake_dashboard",
        str,
        "local",
        "Who may open http://unbake.test/: this machine (local), every client (all) or nobody (off).",
        AUDIENCES,
    )


def adopt_given_values() -> None:
    """Apply what `--set` and config.yaml gave before the addon loaded, or raise ValueError.

    Left to mitmproxy, a misspelt name does nothing and a bad value unloads the addon, both in silence.
    """
    given = ctx.options.deferred
    ours = [name for name, _ in ctx.options.items() if name.startswith("unbake_")]  # type: ignore[no-untyped-call]
    typed = {name: given.pop(name) for name in list(given) if name.lower().startswith("unbake")}
    for name, value in typed.items():
        if name not in ours:
            nearest = difflib.get_close_matches(name.lower(), ours, n=1, cutoff=0)[0]
            raise ValueError(f"there is no option {name!a}. Did you mean {nearest}?")
        given[name] = _as_declared(value, ctx.options.default(name))
        try:
            ctx.options.process_deferred()
        except (exceptions.OptionsError, TypeError) as error:
            given.pop(name, None)
            raise ValueError(str(error) if name in str(error) else f"{name}: {error}") from None


def _as_declared(value: object, default: object) -> object:
    """YAML reads `off` and `0.9` as other types than text, and one site as no list."""
    if isinstance(default, str) and isinstance(value, int | float):
        return "off" if value is False else str(value)
    return [value] if isinstance(default, list) and isinstance(value, str) else value


def read() -> Settings:
    """The current values, or a ValueError that says which is wrong."""
    options = ctx.options
    if options.unbake_db_max_decisions < 1:
        raise ValueError("unbake_db_max_decisions must be 1 or more")
    if options.unbake_console_megabytes < 0:
        raise ValueError("unbake_console_megabytes must be 0 or more")
    return Settings(
        mode=_one_of("unbake_mode", MODES),
        min_confidence=_fraction("unbake_min_confidence"),
        stream=options.unbake_stream,
        dashboard=_one_of("unbake_dashboard", AUDIENCES),
        db=database_path(options.unbake_db),
        max_decisions=options.unbake_db_max_decisions,
        log_all=options.unbake_log_all,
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
