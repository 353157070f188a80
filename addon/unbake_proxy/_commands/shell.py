"""The `unbake-proxy` commands that read the log and set pins."""

import argparse
import contextlib
import json
import re
import shutil
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from unbake._for_proxy import standard_streams
from unbake_proxy._commands import reports
from unbake_proxy._log import actions
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import Store, database_path
from unbake_proxy._log.summaries import summaries

_FOLLOW_SECONDS = 0.25
# Decisions shown before `--follow` starts to wait, as with tail.
_FOLLOW_BACKLOG = 10
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
_SITE_HELP = "example.com, example.com:8080 or *.example.com"


def add_parsers(command: Callable[[str, str], argparse.ArgumentParser]) -> None:
    """`command(name, summary)` makes the parser of one subcommand."""
    sites = command("sites", "list the sites seen, flagged ones first, and the pins")
    sites.add_argument("--json", action="store_true", help="print a JSON array")

    log = command("log", "print the responses that unbake changed or flagged, oldest first")
    log.add_argument("site", metavar="SITE", nargs="?", help=f"{_SITE_HELP}, with or without a path prefix")
    since = "an age, such as 90s, 30m, 2h or 7d, or a time, such as 2026-05-01 or 2026-05-01T14:30Z"
    log.add_argument("--since", metavar="WHEN", type=_time, default=0, help=since)
    log.add_argument("--json", action="store_true", help="print one JSON object a line")
    log.add_argument("-f", "--follow", action="store_true", help="print the last ten, then wait for more")

    pin = command("pin", "force an encoding or a mode, or keep unbake off a site")
    scope = f"{_SITE_HELP}, with or without a path prefix; =example.com/page for one page"
    pin.add_argument("site", metavar="SITE", help=scope)
    pin.add_argument(
        "choice",
        metavar="CHOICE",
        help="an encoding, such as GBK; a mode (observe, fill, repair, mend); leave, to change nothing;"
        " or bypass, to neither decrypt nor log the site",
    )

    unpin = command("unpin", "remove a pin or a bypass")
    unpin.add_argument("site", metavar="SITE", help="as it was pinned")
    which = "remove only this one, where the site has several"
    unpin.add_argument("choice", metavar="CHOICE", nargs="?", help=which)

    trust = command("trust", "for one site, accept a certificate that fails the check, or allow old TLS")
    trust.add_argument("site", metavar="SITE", help="printer.example, or printer.example:8443")
    trust.add_argument(
        "fingerprint", metavar="SHA256", nargs="+", help="as the error page gives it, or old-tls"
    )
    command("distrust", "undo trust").add_argument("site", metavar="SITE", help="as it was trusted")

    forget = command("forget", "erase a site's decisions, totals, memory and pins, but keep its bypass")
    forget.add_argument("site", metavar="SITE", help=_SITE_HELP)


def run(options: argparse.Namespace, path: Path | None) -> None:
    """Run `options.command` on the database at `path`, which is None if it is off."""
    with standard_streams(), contextlib.closing(_store(options, path)) as store:
        match options.command:
            case "sites" if options.json:
                print(json.dumps([reports.site_data(site) for site in summaries(store)], indent=2))
            case "sites":
                width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
                print(reports.sites_table(store, width))
            case "log":
                _print_log(store, options)
            case "pin":
                print(actions.pin(store, options.site, options.choice))
            case "unpin":
                print(actions.unpin(store, options.site, options.choice))
            case "trust":
                print(actions.trust(store, options.site, " ".join(options.fingerprint)))
            case "distrust":
                print(actions.distrust(store, options.site))
            case "forget":
                print(actions.forget(store, options.site))


def _time(text: str) -> float:
    """Seconds since 1970. A time with no zone is local, as `log` prints it."""
    if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError, OSError):  # Windows has no local times before 1970.
        raise argparse.ArgumentTypeError(f"{text!a} is not like 30m, 2h or 2026-05-01T14:30") from None


def _store(options: argparse.Namespace, path: Path | None) -> Store:
    if path is None:
        raise ValueError("the commands need a database file. With it off, use the dashboard")
    if path.exists() or options.command in ("pin", "trust") or getattr(options, "follow", False):
        return Store(path)
    if path != database_path(None):  # The user named it, and may have mistyped.
        raise ValueError(f"there is no database at {path}")
    return Store(None)


def _print_log(store: Store, options: argparse.Namespace) -> None:
    pattern = Pattern.parse(options.site) if options.site else None
    last_id, limit = 0, _FOLLOW_BACKLOG if options.follow and not options.since else -1
    while True:
        decisions = store.decisions(pattern, limit=limit, after=last_id)
        for row in decisions.values():
            if row.time >= options.since:
                print(json.dumps(reports.decision_data(row)) if options.json else reports.log_line(row))
        sys.stdout.flush()
        if not options.follow:
            return
        last_id, limit = max(decisions, default=last_id), -1
        time.sleep(_FOLLOW_SECONDS)
