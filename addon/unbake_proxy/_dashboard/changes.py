"""The dashboard's buttons. Each answers with JSON: a message, and further buttons to offer, such as Undo."""

import functools
import secrets
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import flask
from flask import request
from flask.typing import ResponseReturnValue

from unbake_proxy._dashboard.display import readable_message
from unbake_proxy._dashboard.site_page import Page, pins_in_the_way
from unbake_proxy._log import actions, undo
from unbake_proxy._log.pins import BYPASS, MODES, Pattern, Pin, PinSet
from unbake_proxy._log.site_log import SiteLog
from unbake_proxy._log.store import Store
from unbake_proxy._options import Settings

# Undo holds a forgotten site's history in memory, so it must not last long.
_UNDO_SECONDS = 10 * 60
# A reload asks the server for the page alone, and takes its frames, scripts and styles from the cache.
_RELOAD = " Reload the page to see it. For a frame or a script, hold Shift as you reload."
# In observe mode requests pass as they are, so a 304 keeps the label that we gave before.
_HARD_RELOAD = " Hold Shift and reload the page to see it."


class Result(NamedTuple):
    message: str
    offers: Sequence[dict[str, str]] = ()  # Each has a button's label, its action, and the action's fields.


def blueprint(
    site_log: Callable[[], SiteLog], settings: Callable[[], Settings], set_mode: Callable[[str], None]
) -> flask.Blueprint:
    forms = flask.Blueprint("changes", __name__)
    undoable: dict[str, undo.Change] = {}

    def serve(act: Callable[[Store], Result]) -> ResponseReturnValue:
        """Run a form that changes the database, and keep the change for Undo."""
        site = Pattern.parse(_field("site"))
        with site_log().current() as store, undo.recorded(store, site, with_history=act is forget) as change:
            result = act(store)
        undoable[key := secrets.token_hex()] = change
        timer = threading.Timer(_UNDO_SECONDS, undoable.pop, (key, None))
        timer.daemon = True
        timer.start()
        return _answer(result.message, {"action": "undo", "key": key}, *result.offers)

    def pin(store: Store) -> Result:
        if not (choice := _field("choice") or _field("other")):
            raise ValueError("Choose an encoding first.")
        scope, pins = Pattern.parse(_field("site")), PinSet(store.pins())
        site, page = _field("name"), Page(_field("path"), _field("query"))
        in_the_way = pins_in_the_way(pins, site, page, scope) if page.path else []
        message = actions.pin(store, _field("site"), choice, settings=settings(), instead_of=in_the_way)
        if choice == BYPASS:
            return Result(message, _offers_to_widen_bypass(store))
        if actions.NO_EFFECT not in message:
            message += _HARD_RELOAD if choice == "observe" else _RELOAD
        wider = pins.find(site, page.path, page.query or "")
        if wider and wider.choice == choice and wider.pattern.breadth > scope.breadth:
            return Result(f"{message} The wider pin on {wider.pattern} stays.", [_offer_to_unpin(wider)])
        return Result(message)

    def narrow(store: Store) -> Result:
        old, (first, *rest) = _shown_pin(store), request.args.getlist("to")
        said = [actions.pin(store, first, old.choice, instead_of=[old])]
        return Result(" ".join(said + [actions.pin(store, each, old.choice) for each in rest]) + _RELOAD)

    def unpin(store: Store) -> Result:
        old = _shown_pin(store)
        return Result(actions.unpin(store, str(old.pattern), old.choice))

    def mode(store: Store) -> Result:
        if _field("choice"):
            return pin(store)
        pattern = Pattern.parse(_field("site"))
        for old in store.pins():
            if old.pattern == pattern and old.choice in MODES:
                return Result(actions.unpin(store, str(pattern), old.choice))
        raise ValueError("This site has no mode of its own.")

    def forget(store: Store) -> Result:
        message = actions.forget(store, _field("site"), then_bypass=bool(_field("bypass")))
        site_log().drop({_field("site")})
        wider = actions.wider_pins(store, _field("site"))
        offers = [_offer_to_unpin(each) for each in wider if each.choice != BYPASS]
        return Result(message, offers + (_offers_to_widen_bypass(store) if _field("bypass") else []))

    def trust(store: Store) -> Result:
        return Result(actions.trust(store, _field("site"), _field("what")))

    def distrust(store: Store) -> Result:
        return Result(actions.distrust(store, _field("site"), _field("what")))

    for act in (pin, narrow, unpin, mode, forget, trust, distrust):
        forms.add_url_rule(f"/{act.__name__}", act.__name__, functools.partial(serve, act), methods=["POST"])

    @forms.post("/undo")
    def undo_change() -> ResponseReturnValue:
        if (change := undoable.pop(_field("key"), None)) is None:
            raise ValueError("It is too late to undo that.")
        with site_log().current() as store:
            return {"message": readable_message(undo.undo(store, change), None)}

    # The next two change nothing stored, so their Undo is the same form with the old value.

    @forms.post("/proxy-mode")
    def proxy_mode() -> ResponseReturnValue:
        old, new = settings().mode, _field("choice")
        if new not in MODES:
            raise ValueError(f"The mode must be one of {', '.join(MODES)}.")
        set_mode(new)
        site_log().refetch.ask_for()
        message = f"The proxy is in {new} mode, in place of {old}, until it stops."
        if any(each.choice in MODES for each in site_log().pins):
            message += " Sites with a mode of their own keep it."
        return _answer(message, {"action": "proxy-mode", "choice": old})

    @forms.post("/previews")
    def previews() -> ResponseReturnValue:
        site, log = _field("site"), site_log()
        old = {"action": "previews", "site": site, "keep": "1" if log.previews.is_asked_for(site) else ""}
        if not _field("keep"):
            log.previews.stop_asking_for(site)
            return _answer("Previews of this site's private and correctly labelled pages are dropped.", old)
        log.previews.ask_for(site)
        log.refetch.ask_for(site)
        return _answer("Previews of this site are now kept. Reload a page there, and then this one.", old)

    @forms.errorhandler(ValueError)
    def refused(error: ValueError) -> ResponseReturnValue:
        return {"message": str(error)}, 400

    return forms


def _field(name: str) -> str:
    return request.args.get(name, "")


def _answer(message: str, undo_form: dict[str, str], *offers: dict[str, str]) -> ResponseReturnValue:
    buttons = [{"label": "Undo", **undo_form}, *offers]
    return {"message": readable_message(message, _field("choice")), "offers": buttons}


def _shown_pin(store: Store) -> Pin:
    """The pin that the form names. An old tab must not act on a pin that has since replaced it."""
    pin = Pin(Pattern.parse(_field("site")), _field("choice"))
    if pin not in store.pins():
        raise ValueError(f"The pin on {pin.pattern} has changed since this page was loaded.")
    return pin


def _offers_to_widen_bypass(store: Store) -> list[dict[str, str]]:
    if domain := actions.uncovered_domain(store, Pattern.parse(_field("site")).host):
        return [{"label": f"Bypass {domain} too", "action": "pin", "site": domain, "choice": BYPASS}]
    return []


def _offer_to_unpin(pin: Pin) -> dict[str, str]:
    label = readable_message(f"Unpin {pin.pattern} ({pin.choice})", pin.choice)
    return {"label": label, "action": "unpin", "site": str(pin.pattern), "choice": pin.choice}
