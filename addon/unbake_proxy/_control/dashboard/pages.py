"""The dashboard's pages. Only POST changes anything, and only the dashboard's own pages can send one."""

import secrets
import time
from collections.abc import Callable
from typing import Any

import flask
from flask import request
from flask.typing import ResponseReturnValue

import unbake
from unbake._encodings.table import ENCODINGS
from unbake_proxy._control import orders
from unbake_proxy._control.reports import clock
from unbake_proxy._log.journal import Journal
from unbake_proxy._log.pins import LEAVE, Pattern
from unbake_proxy._log.store import StoreError
from unbake_proxy._log.summaries import SiteSummary, summaries
from unbake_proxy._options import Settings

HOST = "unbake.test"
_SITES_SHOWN = 200
_DECISIONS_SHOWN = 100
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(
    journal: Callable[[], Journal], settings: Callable[[], Settings], set_mode: Callable[[str], None]
) -> flask.Flask:
    app = flask.Flask(__name__)
    app.jinja_env.filters.update(ago=_ago, clock=clock, percent=_percent)
    token = secrets.token_urlsafe()

    @app.context_processor
    def shared_values() -> dict[str, Any]:
        return {
            "token": token,
            "settings": settings(),
            "trouble": journal().trouble,
            "version": unbake.__version__,
            "LEAVE": LEAVE,
        }

    @app.before_request
    def refuse_other_pages() -> ResponseReturnValue | None:
        if request.method in ("GET", "HEAD"):
            return None
        is_own_origin = request.origin in (f"http://{HOST}", f"https://{HOST}")
        has_token = secrets.compare_digest(request.headers.get("X-Unbake-Token", "").encode(), token.encode())
        return None if is_own_origin and has_token else ({"message": "Reload this page and try again."}, 403)

    @app.after_request
    def seal(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(StoreError)
    def store_trouble(error: StoreError) -> ResponseReturnValue:
        if request.method == "POST":
            return {"message": f"Cannot use the database {error}"}, 503
        return flask.render_template("base.html", trouble=error), 503

    @app.errorhandler(404)
    def not_found(error: Exception) -> ResponseReturnValue:
        return flask.render_template("missing.html"), 404

    @app.get("/")
    def index() -> str:
        with journal().current() as store:
            sites, pins = summaries(store), store.pins()
        search = request.args.get("q", "").strip()
        found = [site for site in sites if _matches(site, search)]
        return flask.render_template(
            "index.html", sites=sites, found=len(found), shown=found[:_SITES_SHOWN], pins=pins, search=search
        )

    @app.get("/site")
    def site() -> str:
        name = request.args.get("name", "")
        with journal().current() as store:
            summary = next(iter(summaries(store, [name])), None) or flask.abort(404)
            decisions = store.decisions_of(name, _DECISIONS_SHOWN)
        previews = journal().previews.of_site(name)
        doubtful = [decision.path for decision in decisions if decision.flag]
        path = next((p for p in (request.args.get("path"), *doubtful, *previews) if p in previews), None)
        return flask.render_template(
            "site.html",
            site=summary,
            decisions=decisions,
            previews=previews,
            path=path,
            folder=path and path[: path.rfind("/") + 1],
            readings=previews[path].readings() if path else [],
            pin=journal().pins.find(name, path or "/"),
            encodings=sorted(ENCODINGS, key=str.lower),
        )

    @app.post("/<any(pin, unpin, forget):order>")
    def change(order: str) -> ResponseReturnValue:
        target = request.form.get("site", "")
        try:
            with journal().current() as store:
                if order == "pin":
                    return {"message": orders.pin(store, target, request.form.get("encoding", ""))}
                return {"message": (orders.unpin if order == "unpin" else orders.forget)(store, target)}
        except ValueError as error:
            return {"message": str(error)}, 400

    return app


def _matches(site: SiteSummary, search: str) -> bool:
    """True if each word is part of the site's name or of an encoding's, or is one of its languages."""
    languages = {tag for language in site.languages for tag in (language.lower(), language.partition("-")[0])}
    names = " ".join([site.site, *site.encodings]).lower()
    return all(
        word in languages or word in names or _names_site(word, site) for word in search.lower().split()
    )


def _names_site(word: str, site: SiteSummary) -> bool:
    """For a pasted URL or a name in its own script."""
    try:
        return ("/" in word or not word.isascii()) and Pattern.parse(word).covers(site.site)
    except ValueError:
        return False


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def _percent(share: float) -> str:
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"
