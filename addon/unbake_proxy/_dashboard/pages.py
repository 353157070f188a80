"""The dashboard's pages. Only a POST changes anything: see changes.py."""

import math
from itertools import chain
from typing import Any, NamedTuple

import flask
from flask import request
from flask.typing import ResponseReturnValue

import unbake
from unbake._for_proxy import ENCODINGS
from unbake_proxy._connections.bypass import is_bypassed
from unbake_proxy._dashboard import changes, display, site_page
from unbake_proxy._dashboard.cards import cards
from unbake_proxy._dashboard.site_page import Page
from unbake_proxy._log.actions import OLD_TLS, tls_site
from unbake_proxy._log.pins import BYPASS, LEAVE, MODES, Pattern
from unbake_proxy._log.search import Search
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import MAX_SITES, StoreError
from unbake_proxy._log.summaries import flagged_pages, summaries
from unbake_proxy._options import Current

_ROWS_A_PAGE = 100
# The number of flagged sites listed first. It is small, so that the site just visited stays in sight.
_FLAGGED_AHEAD = 5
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


class Paging(NamedTuple):
    rows: int
    number: int
    last: int

    @classmethod
    def asked_for(cls, rows: int) -> "Paging":
        last = max(math.ceil(rows / _ROWS_A_PAGE), 1)
        return cls(rows, min(max(request.args.get("page", 1, type=int), 1), last), last)

    @property
    def offset(self) -> int:
        return (self.number - 1) * _ROWS_A_PAGE

    @property
    def end(self) -> int:
        return min(self.offset + _ROWS_A_PAGE, self.rows)


def create_app(current: Current) -> flask.Flask:
    app = flask.Flask(__name__)
    app.jinja_env.filters.update(display.FILTERS)
    app.jinja_env.globals.update(
        BYPASS=BYPASS, LEAVE=LEAVE, MODES=MODES, OLD_TLS=OLD_TLS, ENCODINGS=sorted(ENCODINGS, key=str.lower)
    )
    app.register_blueprint(changes.blueprint(current))

    @app.context_processor
    def shared_values() -> dict[str, Any]:
        return {
            "settings": current.settings,
            "trouble": current.site_log.writer.trouble,
            "version": unbake.__version__,
        }

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        if request.endpoint == "static" and request.path.endswith(".js"):
            response.mimetype = "text/javascript"  # Windows' registry may say text/plain, which is not run.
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
        text, only_flagged = request.args.get("q", "").strip(), "flagged" in request.args
        with current.site_log.synced() as store:
            flagged = list(dict.fromkeys(page.site for page in flagged_pages(store)))
            ahead = [] if text or only_flagged else flagged[:_FLAGGED_AHEAD]
            search = Search(text, among=flagged if only_flagged else None, excluded=ahead)
            paging = Paging.asked_for(search.count(store))
            return flask.render_template(
                "index.html",
                figures=store.figures(),
                flagged=len(flagged),
                max_sites=MAX_SITES,
                ahead=summaries(store, ahead) if paging.number == 1 else [],
                sites=summaries(store, search.sites(store, _ROWS_A_PAGE, paging.offset)),
                paging=paging,
                search=text,
                only_flagged=only_flagged,
                refused=_refused(current.site_log),
            )

    @app.get("/site")
    def site() -> str:
        return _site_page(request.args.get("name", ""), current)

    @app.get("/pins")
    def pins() -> str:
        log = current.site_log
        with log.synced() as store:
            pins = store.pins()
        return flask.render_template(
            "pins.html", pins=pins, trusted=log.trusted, refused=_refused(log), old_tls=log.old_tls
        )

    @app.get("/certificate", endpoint="certificate")
    @app.get("/old-tls", endpoint="old_tls")
    def trust() -> str:
        try:
            name, log = tls_site(Pattern.parse(request.args.get("site", ""))), current.site_log
        except ValueError:
            flask.abort(404)
        return flask.render_template(
            f"{request.endpoint}.html",
            name=name,
            refusal=log.refused.get(name),
            trusted=log.trusted.get(name),
            is_allowed=name in log.old_tls,
            is_bypassed=is_bypassed(current, name),
        )

    return app


def _site_page(name: str, current: Current) -> str:
    log = current.site_log
    with log.synced() as store:
        summary = next(iter(summaries(store, [name])), None) or flask.abort(404)
        host, _, port = name.rpartition(":")  # A client may ask for a host that `Pattern.parse` refuses.
        decisions = [*reversed(store.decisions(Pattern(host, int(port), ""), limit=_ROWS_A_PAGE).values())]
        flags = flagged_pages(store, [name])
    seen = log.previews.of_site(name)
    kept = {key: each for key, each in seen.items() if each.body}
    # The log has no queries, so only a preview or a pin on one page can tell a page's query.
    known = [Page(*key) for key in sorted(seen, key=lambda key: seen[key].decision.role != "page")]
    known += [Page(each.path, each.query) for each, _ in summary.pins if each.query is not None]
    flagged = site_page.flagged_by_kind(flags, known)
    page = site_page.page_to_show(request.args, known, chain(*flagged.values()), decisions)
    path, query = (page.path, page.query or "") if page else ("/", "")
    body, pin = kept.get((path, query)), log.pins.find(name, path, query)
    pinned = pin.choice if pin and pin.choice != LEAVE else None
    # The encoding of the escapes in the site's paths, where they are not UTF-8.
    encodings = (each for each, _ in summary.encodings.most_common() if each != "US-ASCII")
    encoding = pinned or next(encodings, None)
    scopes = site_page.scopes(name, page, pin, encoding)
    has_own_pin = pin and pin.pattern.path
    is_about_one_page = "path" in request.args or page in flagged.get("overruled", []) or has_own_pin
    return flask.render_template(
        "site.html",
        site=summary,
        mode=log.pins.mode_of(name) or current.settings.mode,
        is_bypassed=is_bypassed(current, name),
        flagged=flagged,
        page=page,
        body=body,
        kept=kept,
        kept_paths={each for each, _ in kept},
        keeps_all=name in log.previews.asked_for,
        cards=cards(body, log.memory_of(body.decision.site), pinned) if body else [],
        pin=pin,
        scopes=scopes,
        scope=next(iter(scopes)) if is_about_one_page else name,
        encoding=encoding,
        decisions=decisions,
        fingerprint=log.trusted.get(name),
        has_old_tls=name in log.old_tls,
    )


def _refused(log: SiteLog) -> list[str]:
    """The sites whose certificate the proxy refused, and that the user has not dealt with."""
    return [
        site
        for site, refusal in log.refused.copy().items()
        if refusal.fingerprint != log.trusted.get(site) and not log.pins.bypasses(site)
    ]
