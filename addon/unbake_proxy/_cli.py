"""The `unbake-proxy` command."""

import argparse
import json
import os
import sys
import time
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path

import unbake
from unbake._for_proxy import ENGINE_NAME, printable
from unbake_proxy._commands import reports
from unbake_proxy._launchers.browse import browsers
from unbake_proxy._log import actions
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import Store, StoreError, database_path
from unbake_proxy._log.summaries import summaries

_FOLLOW_SECONDS = 0.25
# Decisions shown before `--follow` starts to wait, as with tail.
_FOLLOW_BACKLOG = 10
_SITE_HELP = "example.com, example.com:8080 or *.example.com"
_SCRIPT = str(resources.files("unbake_proxy") / "_script.py")
_EPILOG = """\
`unbake-proxy browse` is the quick way in. With no command, starts the proxy alone.
Every other flag goes to mitmproxy:

  unbake-proxy --listen-host 127.0.0.1 -p 8080 --set unbake_mode=repair

`unbake-proxy --options` lists the options, and `mitmproxy --help` the flags.
The dashboard is at http://unbake.test/, through the proxy."""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    own, others = _own_flags().parse_known_args(arguments)
    if others[:1] == ["browse"]:
        return _browse(arguments, own.db)
    is_command = bool(others) and not others[0].startswith("-")
    if not is_command and not {"-h", "--help", "--version"}.intersection(others):
        return _start_proxy(own.ui, own.db, others)

    options = _parser().parse_args(others)
    path = database_path(own.db)
    may_create = options.command in ("pin", "trust") or getattr(options, "follow", False)
    try:
        if path is None:
            raise ValueError("the commands need a database file. With it off, use the dashboard")
        if not path.exists() and not may_create:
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
                print(reports.sites_table(summaries(store), store.pins(), store.certificates()))
            case "log":
                _print_log(store, options.site, as_json=options.json, follow=options.follow)
            case "pin":
                print(actions.pin(store, options.site, options.encoding))
            case "unpin":
                print(actions.unpin(store, options.site, options.choice))
            case "trust":
                print(actions.trust(store, options.site, " ".join(options.fingerprint)))
            case "distrust":
                print(actions.distrust(store, options.site))
            case "forget":
                print(actions.forget(store, options.site))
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
    if not has_terminal:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    return start(["-s", _SCRIPT, *(["--set", f"unbake_db={db}"] if db else []), *flags]) or 0


def _browse(arguments: list[str], db: str | None) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = _parser().parse_known_args(arguments[:end])
    try:
        if unknown:
            advice = "Give mitmproxy's options as --set NAME=VALUE, and the browser's flags after --"
            raise ValueError(f"browse does not take {unknown[0]}. {advice}")
        browser = browsers.find(options.browser)
        direct = [Pattern.parse(site)._replace(path="") for site in options.direct]
        from unbake_proxy._launchers.browse import session  # slow to import, as it needs mitmproxy

        settings = [*options.set, *(f"unbake_only={site}" for site in options.only)]
        session.browse(
            session.Outing(
                browser,
                options.profile.expanduser().absolute() if options.profile else browser.default_folder,
                options.url,
                direct,
                browser_flags=arguments[end + 1 :],
                scripts=[_SCRIPT, *options.script],
                settings=[*settings, f"unbake_db={db}"] if db else settings,
            )
        )
    except (ValueError, OSError) as error:
        print("unbake-proxy:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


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

    _add_browse_flags(command("browse", "open a browser that uses the proxy, with a profile of its own"))
    sites = command("sites", "list the sites seen, unsure and suspect ones first, and the pins")
    sites.add_argument("--json", action="store_true", help="print a JSON array")
    log = command("log", "print decisions, oldest first")
    log.add_argument("site", metavar="SITE", nargs="?", help=f"{_SITE_HELP}, with or without a path prefix")
    log.add_argument("--json", action="store_true", help="print one JSON object a line")
    log.add_argument("-f", "--follow", action="store_true", help="print the last ten, then wait for more")
    pin = command("pin", "force an encoding or a mode, or keep unbake off a site")
    scope = f"{_SITE_HELP}, with or without a path prefix; =example.com/page for one page"
    pin.add_argument("site", metavar="SITE", help=scope)
    pin.add_argument(
        "encoding",
        metavar="CHOICE",
        help="an encoding, such as GBK; a mode (observe, fill, repair, mend); leave, to log it and change"
        " nothing; or bypass, to neither decrypt nor log it",
    )
    unpin = command("unpin", "remove a pin")
    unpin.add_argument("site", metavar="SITE", help="as it was pinned")
    which = "remove only this one, where the site has both an encoding and a mode"
    unpin.add_argument("choice", metavar="CHOICE", nargs="?", help=which)
    trust = command("trust", "accept one certificate that fails the check, for one site")
    trust.add_argument("site", metavar="SITE", help="printer.example, or printer.example:8443")
    trust.add_argument("fingerprint", metavar="SHA256", nargs="+", help="as the error page gives it")
    command("distrust", "undo trust").add_argument("site", metavar="SITE", help="as it was trusted")
    forget = command("forget", "erase a site's decisions, totals, memory and pins")
    forget.add_argument("site", metavar="SITE", help=_SITE_HELP)
    return parser


def _add_browse_flags(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Flags after -- go to the browser. Closing the browser ends the proxy, and Ctrl-C ends both."
    )
    parser.add_argument("url", metavar="URL", nargs="?", help="the first page (default: the dashboard)")
    names = ", ".join(browsers.NAMES)
    parser.add_argument("--browser", metavar="NAME", help=f"{names} or a path (default: the first found)")
    parser.add_argument("--profile", metavar="FOLDER", type=Path, help="keep the profile here instead")

    def repeatable(*flags: str, metavar: str, summary: str) -> None:
        parser.add_argument(
            *flags, metavar=metavar, action="append", default=[], help=f"{summary}; repeatable"
        )

    repeatable("--only", metavar="SITE", summary="touch only this site, and bypass all others")
    repeatable("--direct", metavar="SITE", summary="have the browser reach this site with no proxy")
    repeatable("--set", metavar="NAME=VALUE", summary="an option of mitmproxy's or unbake's")
    repeatable("-s", "--script", metavar="PATH", summary="another mitmproxy script")
