"""The `unbake-proxy` command."""

import argparse
import json
import os
import sys
import time
from collections.abc import Sequence
from importlib import metadata, resources

import unbake
from unbake._methods.engine import ENGINE_NAME
from unbake._text.output import printable
from unbake_proxy._control import orders, reports
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import Store, StoreError, database_path
from unbake_proxy._log.summaries import summaries

_FOLLOW_SECONDS = 0.25
# Decisions shown before `--follow` starts to wait, as with tail.
_FOLLOW_BACKLOG = 10
_SITE_HELP = "example.com, example.com:8080 or *.example.com"
_EPILOG = """\
With no command, starts the proxy. Every other flag goes to mitmproxy:

  unbake-proxy --listen-host 127.0.0.1 -p 8080 --set unbake_mode=repair

`unbake-proxy --options` lists the options, and `mitmproxy --help` the flags.
The dashboard is at http://unbake.test/, through the proxy."""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    own, others = _own_flags().parse_known_args(arguments)
    is_command = bool(others) and not others[0].startswith("-")
    if not is_command and not {"-h", "--help", "--version"}.intersection(others):
        return _start_proxy(own.ui, own.db, others)

    options = _parser().parse_args(others)
    path = database_path(own.db)
    try:
        if path is None:
            raise ValueError("the commands need a database file. With it off, use the dashboard")
        if not path.exists() and options.command != "pin" and not getattr(options, "follow", False):
            if own.db:
                raise ValueError(f"there is no database at {path}")
            return _run(options, Store(None))
        return _run(options, Store(path))
    except (ValueError, StoreError) as error:
        print(f"unbake-proxy: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python would report the closed pipe again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _run(options: argparse.Namespace, store: Store) -> int:
    try:
        match options.command:
            case "sites" if options.json:
                print(json.dumps([reports.site_data(site) for site in summaries(store)], indent=2))
            case "sites":
                print(reports.sites_table(summaries(store), store.pins()))
            case "log":
                _print_log(store, options.site, as_json=options.json, follow=options.follow)
            case "pin":
                print(orders.pin(store, options.site, options.encoding))
            case "unpin":
                print(orders.unpin(store, options.site))
            case "forget":
                print(orders.forget(store, options.site))
        sys.stdout.flush()
    finally:
        store.close()
    return 0


def _print_log(store: Store, site: str | None, *, as_json: bool, follow: bool) -> None:
    pattern = Pattern.parse(site) if site else None
    last_id, limit = 0, _FOLLOW_BACKLOG if follow else -1
    while True:
        decisions = store.decisions(pattern, limit=limit, after=last_id)
        if as_json:
            lines = [json.dumps(reports.decision_data(decision)) for decision in decisions.values()]
        else:
            lines = reports.log_lines(decisions.values())
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
        if not follow:
            return
        last_id, limit = max(decisions, default=last_id), -1
        time.sleep(_FOLLOW_SECONDS)


def _start_proxy(ui: str | None, db: str | None, flags: list[str]) -> int:
    from mitmproxy.tools import main as tools  # slow to import, and the commands do without it

    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    ui = ui or ("console" if has_terminal else "dump")
    start = {"console": tools.mitmproxy, "web": tools.mitmweb, "dump": tools.mitmdump}[ui]
    script = resources.files("unbake_proxy") / "_script.py"
    if not has_terminal:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    return start(["-s", str(script), *(["--set", f"unbake_db={db}"] if db else []), *flags]) or 0


def _own_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("unbake-proxy", add_help=False, allow_abbrev=False, parents=[_db_flag()])
    parser.add_argument(
        "--ui",
        choices=("console", "web", "dump"),
        help="run as mitmproxy, mitmweb or mitmdump (default: console on a terminal, else dump)",
    )
    return parser


def _db_flag() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    default = str(database_path(None)).replace("%", "%%")
    parser.add_argument("--db", metavar="PATH", help=f"the database (default: {default})")
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "unbake-proxy",
        description="A proxy that ends garbled text, and the commands for its log and pins.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[_own_flags()],
    )
    version = f"unbake-proxy {unbake.__version__}, {ENGINE_NAME}, mitmproxy {metadata.version('mitmproxy')}"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, parents=[_db_flag()])

    sites = command("sites", "list the sites seen, unsure and suspect ones first, and the pins")
    sites.add_argument("--json", action="store_true", help="print a JSON array")
    log = command("log", "print decisions, oldest first")
    log.add_argument("site", metavar="SITE", nargs="?", help=f"{_SITE_HELP}, with or without a path prefix")
    log.add_argument("--json", action="store_true", help="print one JSON object a line")
    log.add_argument("-f", "--follow", action="store_true", help="print the last ten, then wait for more")
    pin = command("pin", "force an encoding")
    pin.add_argument("site", metavar="SITE", help=f"{_SITE_HELP}, with or without a path prefix")
    pin.add_argument("encoding", metavar="ENCODING", help='such as GBK, or "leave" to leave the site alone')
    command("unpin", "remove a pin").add_argument("site", metavar="SITE", help="as it was pinned")
    forget = command("forget", "erase a site's decisions, totals, memory and pins")
    forget.add_argument("site", metavar="SITE", help=_SITE_HELP)
    return parser
