"""Who gets in: only a browser that has shown the secret, and holds a cookie for it."""

import contextlib
import hmac
import logging
import os
import re
import secrets
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import shift_path_info

import flask
from flask import request
from flask.typing import ResponseReturnValue

from unbake_proxy._options import DASHBOARD_HOST

logger = logging.getLogger(__name__)

SECRET_FILE = "unbake-dashboard-secret"
_COOKIE = "unbake"
_COOKIE_SECONDS = 365 * 86_400


def load_secret(folder: Path) -> str:
    """Read the secret. A new one replaces a file that is missing, damaged or open to other users."""
    path = folder / SECRET_FILE
    with contextlib.suppress(OSError):
        status = path.stat()
        is_private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
        if is_private and re.fullmatch(r"[0-9a-f]{32,}", stored := path.read_text(errors="replace").strip()):
            return stored
    secret = secrets.token_hex(16)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=folder, prefix=SECRET_FILE, delete=False) as file:
            file.write(secret)
        Path(file.name).replace(path)
    except OSError as error:
        logger.warning(f"unbake: cannot write {path}: {error.strerror}. The link will change at a restart.")
    return secret


def lock(app: flask.Flask, secret: Callable[[], str]) -> None:
    """Make the app show nothing but its locked page, until a browser opens `/?token=SECRET`.

    A browser sends a cookie to every port of a host, and another user may run a server on 127.0.0.1. So at
    the dashboard's own address its pages lie in a folder with a secret name, and the cookie is for that path.
    """

    def derived(purpose: str) -> str:
        return hmac.new(secret().encode(), purpose.encode(errors="replace"), "sha256").hexdigest()

    def folder() -> str:
        return f"/{derived('folder')[:20]}/"

    inner = app.wsgi_app

    def enter_folder(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"].startswith(folder()):
            shift_path_info(environ)
        return inner(environ, start)

    app.wsgi_app = enter_folder  # type: ignore[method-assign, assignment]

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        cookie = derived(f"cookie for {request.host}")
        if _matches(request.args.get("token", "").strip(), secret()):
            # The redirect takes the secret out of the address bar, and so out of Referer.
            home = "/" if request.host.partition(":")[0] == DASHBOARD_HOST else folder()
            response = flask.redirect(request.args.get("next") or home, 303)  # `browse` gives a next
            response.set_cookie(_COOKIE, cookie, _COOKIE_SECONDS, path=home, httponly=True, samesite="Lax")
            return response
        is_unlocked = any(_matches(given, cookie) for given in request.cookies.getlist(_COOKIE))
        if request.method in ("GET", "HEAD"):
            if is_unlocked or request.endpoint == "static":
                return None
            return flask.render_template("locked.html", file=SECRET_FILE), 403
        # Browsers name the page that sends a POST, and no page can forge that.
        if is_unlocked and request.origin in (f"http://{request.host}", f"https://{request.host}"):
            return None
        return {"message": "The dashboard is locked. Reload this page."}, 403


def _matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
