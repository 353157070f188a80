"""The dashboard's forms. Each answers with JSON: a `message`, and perhaps pins that it `offers` to remove."""

from collections.abc import Callable

import flask
from flask import request
from flask.typing import ResponseReturnValue

from unbake_proxy._dashboard.display import readable_message
from unbake_proxy._dashboard.site_page import Page, pins_in_the_way
from unbake_proxy._log import actions
from unbake_proxy._log.pins import BYPASS, MODES, Pattern, PinSet
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._options import Settings

# A reload asks the server for the page alone, and takes its frames, scripts and styles from the cache.
_RELOAD = "Reload the page to see it. For a frame or a script, hold Shift as you reload."
# In observe mode requests pass as they are, so a 304 keeps the label that we gave before.
_HARD_RELOAD = "Hold Shift and reload the page to see it."


def blueprint(
    site_log: Callable[[], SiteLog], settings: Callable[[], Settings], set_mode: Callable[[str], None]
) -> flask.Blueprint:
    forms = flask.Blueprint("changes", __name__)

    def field(name: str) -> str:
        return request.args.get(name, "")

    def told(message: str, choice: str = "", *, needs_reload: bool = False) -> dict[str, object]:
        is_idle = not needs_reload or choice == BYPASS or actions.NO_EFFECT in message
        advice = "" if is_idle else f" {_HARD_RELOAD if choice == 'observe' else _RELOAD}"
        return {"message": readable_message(message, choice) + advice}

    @forms.errorhandler(ValueError)
    def refused(error: ValueError) -> ResponseReturnValue:
        return {"message": str(error)}, 400

    @forms.post("/pin")
    def pin() -> ResponseReturnValue:
        if not (choice := field("encoding") or field("other")):
            raise ValueError("Choose an encoding first.")
        page, scope = Page(field("path"), field("query")), Pattern.parse(field("site"))
        with site_log().current() as store:
            in_the_way = (
                pins_in_the_way(PinSet(store.pins()), field("name"), page, scope) if page.path else []
            )
            message = actions.pin(store, field("site"), choice, settings=settings(), instead_of=in_the_way)
        return told(message, choice, needs_reload=True)

    @forms.post("/unpin")
    def unpin() -> ResponseReturnValue:
        # The choice is required, so that a stale tab cannot remove a pin that it never showed.
        choice = field("choice") or flask.abort(400)
        with site_log().current() as store:
            return told(actions.unpin(store, field("site"), choice), choice)

    @forms.post("/mode")
    def mode() -> ResponseReturnValue:
        site, mode = field("site"), field("mode")
        if not site:
            if mode not in MODES:
                raise ValueError(f"The mode must be one of {', '.join(MODES)}.")
            set_mode(mode)
            site_log().refetch.ask_for()
            others = any(pin.choice in MODES for pin in site_log().pins)
            but = " Sites with a mode of their own keep it." if others else ""
            return {"message": f"The proxy is in {mode} mode until it stops.{but}"}
        with site_log().current() as store:
            if mode == BYPASS:
                return told(actions.pin(store, Pattern.parse(site).host, BYPASS))
            if mode:
                message = actions.pin(store, site, mode, settings=settings())
                return told(message, mode, needs_reload=True)
            pattern = Pattern.parse(site)
            own = next((pin for pin in store.pins() if pin.pattern == pattern and pin.choice in MODES), None)
            return told(actions.unpin(store, site, own.choice) if own else "Nothing changed.")

    @forms.post("/previews")
    def previews() -> ResponseReturnValue:
        site = field("site")
        if not field("keep"):
            site_log().previews.stop_asking_for(site)
            return {"message": "Previews of this site's private and correctly labelled pages are dropped."}
        site_log().previews.ask_for(site)
        site_log().refetch.ask_for(site)
        return {"message": "Previews of this site are now kept. Reload a page there, and then this one."}

    @forms.post("/forget")
    def forget() -> ResponseReturnValue:
        site = field("site")
        with site_log().current() as store:
            message = actions.forget(store, site, then_bypass=bool(field("bypass")))
            wider = actions.wider_pins(store, site)
        return told(message) | {"offers": [{"site": str(pin.pattern), "choice": pin.choice} for pin in wider]}

    @forms.post("/trust")
    def trust() -> ResponseReturnValue:
        with site_log().current() as store:
            return told(actions.trust(store, field("site"), field("fingerprint")))

    @forms.post("/distrust")
    def distrust() -> ResponseReturnValue:
        with site_log().current() as store:
            return told(actions.distrust(store, field("site")))

    return forms
