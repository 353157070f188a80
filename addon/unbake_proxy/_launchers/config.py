"""Finds the database that config.yaml gives a proxy, so that the commands use the same one."""

from collections.abc import Sequence
from pathlib import Path

from mitmproxy import exceptions, optmanager

from unbake_proxy._launchers.browse import browsers
from unbake_proxy._log.store import database_path

MITMPROXY_FOLDER = Path("~/.mitmproxy")


def configured_database(confdir: Path) -> str | None:
    """The `unbake_db` of the config.yaml in a folder, if it has one. Raises ValueError."""
    value = None
    for file in (confdir.expanduser() / name for name in ("config.yaml", "config.yml")):
        try:
            settings = optmanager.parse(file.read_text("utf-8")) if file.is_file() else {}  # type: ignore[no-untyped-call]
            value = dict(settings).get("unbake_db", value)
        except (exceptions.OptionsError, OSError, TypeError, ValueError) as error:
            raise ValueError(f"cannot read {file}: {error}") from None
    if value is not None and database_path(str(value)) and not Path(str(value)).expanduser().is_absolute():
        raise ValueError(
            f"unbake_db in {confdir}/config.yaml is a relative path, so it depends on where the proxy starts."
            " Write the full path there, or give --db"
        )
    return None if value is None else str(value)


def find_database(settings: Sequence[str]) -> Path | None:
    """The database that NAME=VALUE settings lead to, or else that of the user's proxies. None if it is off.

    Raises ValueError if the user's proxies have different databases: a pin must not go to the wrong one.
    """
    given = dict(setting.partition("=")[::2] for setting in settings)
    if "unbake_db" in given:
        return database_path(given["unbake_db"])
    if "confdir" in given:
        return database_path(configured_database(Path(given["confdir"])))
    main = database_path(configured_database(MITMPROXY_FOLDER))
    users = {main: "unbake-proxy"} if MITMPROXY_FOLDER.expanduser().exists() else {}
    for name in browsers.NAMES:
        if (folder := browsers.default_folder(name) / "mitmproxy").exists():
            own = configured_database(folder)
            users.setdefault(main if own is None else database_path(own), f"browse --browser {name}")
    if len(users) > 1:
        found = "; ".join(f"{user} uses {path or 'none'}" for path, user in users.items())
        raise ValueError(f"your config.yaml files name different databases: {found}. Choose one with --db")
    return next(iter(users), main)
