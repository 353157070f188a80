"""The `unbake-proxy` command. The launchers are imported late, since mitmproxy is slow to import."""

import argparse
import functools
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import unbake
from unbake._for_proxy import ENGINE_NAME, printable
from unbake_proxy._commands import reports, shell
from unbake_proxy._launchers import config
from unbake_proxy._launchers.browse import browsers
from unbake_proxy._log.pins import Pattern
from unbake_proxy._log.store import StoreError, database_path

_DB_HELP = f"the database (default: config.yaml's, or {database_path(None)})".replace("%", "%%")
_EPILOG = """\
`unbake-proxy browse` is the quick way in. With no command, the proxy starts alone,
for this machine only. Every other flag goes to mitmproxy:

  unbake-proxy -p 8080 --set unbake_mode=mend

`unbake-proxy --options` lists the options, and `mitmproxy --help` the flags.
The proxy's start line gives the link to the dashboard."""


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except (ValueError, OSError, StoreError) as error:
        print("unbake-proxy:", "\n".join(map(printable, str(error).splitlines())), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _run(arguments: list[str]) -> int:
    own, others = _own_flags().parse_known_args(arguments)
    db_settings = [f"unbake_db={own.db}"] if own.db else []
    if others[:1] in (["browse"], ["exec"]):
        end = arguments.index("--") if "--" in arguments else len(arguments)
        options, unknown = _parser().parse_known_args(arguments[:end])
        if unknown:
            rest = "the browser's flags" if options.command == "browse" else "the command"
            advice = f"Give mitmproxy's options as --set NAME=VALUE, and {rest} after --"
            raise ValueError(f"{options.command} does not take {unknown[0].partition('=')[0]}. {advice}")
        del sys.argv[end + 1 :]  # mitmproxy looks for its own flags there.
        launch = _browse if options.command == "browse" else _exec
        return launch(options, [*db_settings, *options.set], arguments[end + 1 :])
    if (others and not others[0].startswith("-")) or {"-h", "--help", "--version"}.intersection(others):
        options = _parser().parse_args(others)
        shell.run(options, config.find_database([*options.set, *db_settings]))
    else:
        from unbake_proxy._launchers import proxy

        proxy.run_alone(own.ui, [*(f"--set={setting}" for setting in db_settings), *others])
    return 0


def _exec(options: argparse.Namespace, settings: list[str], command: list[str]) -> int:
    if not command:
        raise ValueError("exec needs a command. Write: unbake-proxy exec [--utf8] -- COMMAND...")
    from unbake_proxy._launchers import exec

    return exec.run(command, [*settings, "unbake_utf8=true"] if options.utf8 else settings)


def _browse(options: argparse.Namespace, settings: list[str], browser_flags: list[str]) -> int:
    browser = browsers.find(options.browser)
    folder = (options.profile or browsers.default_folder(browser.name)).expanduser().absolute()
    direct = [Pattern.parse(site)._replace(path="") for site in options.direct]
    proxy_flags = [
        *(f"--set={setting}" for setting in settings),
        *(f"--set=unbake_only={site}" for site in options.only),
        *(f"--scripts={script}" for script in options.script),
    ]
    from unbake_proxy._launchers.browse.command import BrowseOptions, browse

    watcher = functools.partial(reports.print_first, set())
    browse(BrowseOptions(browser, folder, options.url, direct, browser_flags, proxy_flags, watcher))
    return 0


def _own_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("unbake-proxy", add_help=False, allow_abbrev=False)
    parser.add_argument("--db", metavar="PATH", help=_DB_HELP)
    parser.add_argument(
        "--ui",
        choices=("console", "web", "dump"),
        help="run as mitmproxy, mitmweb or mitmdump (default: console on a terminal, else dump)",
    )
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
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.add_argument("--db", metavar="PATH", help=_DB_HELP)
        _add_repeatable(subparser, "--set", metavar="NAME=VALUE", summary="an option of the proxy")
        return subparser

    _add_browse_flags(command("browse", "open a browser that uses the proxy, with a profile of its own"))
    crawl = command("exec", "run a command, given after --, with a proxy of its own")
    crawl.add_argument("--utf8", action="store_true", help="deliver all text as UTF-8")
    shell.add_parsers(command)
    return parser


def _add_browse_flags(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Flags after -- go to the browser. Closing the browser ends the proxy, and Ctrl-C ends both."
    )
    parser.add_argument("url", metavar="URL", nargs="?", help="the first page (default: the dashboard)")
    names = ", ".join(browsers.NAMES)
    parser.add_argument("--browser", metavar="NAME", help=f"{names} or a path (default: the first found)")
    parser.add_argument("--profile", metavar="FOLDER", type=Path, help="keep the profile here instead")
    _add_repeatable(parser, "--only", metavar="SITE", summary="touch only this site, and bypass all others")
    _add_repeatable(parser, "--direct", metavar="SITE", summary="reach this site with no proxy")
    _add_repeatable(parser, "-s", "--script", metavar="PATH", summary="another mitmproxy script")


def _add_repeatable(parser: argparse.ArgumentParser, *flags: str, metavar: str, summary: str) -> None:
    parser.add_argument(*flags, metavar=metavar, action="append", default=[], help=f"{summary}; repeatable")
