"""The dashboard's buttons. Each answers with JSON: a message, and further buttons to offer, such as Undo."""

import asyncio
import json
from collections.abc import Iterable

import flask
from flask import request
from flask.typing import ResponseReturnValue
from mitmproxy import ctx

from unbake_proxy._dashboard.display import readable_message
from unbake_proxy._log import actions
from unbake_proxy._log.pins import BYPASS, MODES, Pattern, Pin, parse_choice
from unbake_proxy._options import Current

# A reload asks the server for the page alone, and takes its frames, scripts and styles from the cache.
_RELOAD = " Reload the page to see it. For a frame or a script, hold Shift as you reload."
# In observe mode a plain reload may get a 304, and the browser then keeps the label that we gave before.
_HARD_RELOAD = " Hold Shift and reload the page to see it."
_LOOP_SECONDS = 5.0  # The wait for the event loop to take a new mode is bounded, as the loop may be ending.


def blueprint(current: Current) -> flask.Blueprint:
    forms = flask.Blueprint("changes", __name__)

    @forms.post("/pin")
    def pin() -> ResponseReturnValue:
        if not (choice := _field("choice") or _field("other")):
            raise ValueError("Choose an encoding first.")
        new = Pin(Pattern.parse(_field("site")), parse_choice(choice))
        with current.site_log.synced() as store, store.writing():
            before = set(store.pins())
            message = actions.pin(store, _field("site"), choice, settings=current.settings)
            if new.choice != BYPASS and not actions.obstacle(store, new, current.settings):
                message += _HARD_RELOAD if new.choice == "observe" else _RELOAD
            after = set(store.pins())
        return _answer(message, *_offer_to_undo([*after - before], [*before - after]))

    @forms.post("/unpin")
    def unpin() -> ResponseReturnValue:
        old = Pin(Pattern.parse(_field("site")), _field("choice"))
        with current.site_log.synced() as store:
            if old not in store.pins():  # An old tab must not act on a pin that has since replaced it.
                raise ValueError(f"The pin on {old.pattern} has changed since this page was loaded.")
            message = actions.unpin(store, str(old.pattern), old.choice)
        return _answer(message, *_offer_to_undo([], [old]))

    @forms.post("/undo")
    def undo() -> ResponseReturnValue:
        added, removed = _pins_in("added"), _pins_in("removed")
        # A pattern has two places for a pin: one for an encoding, and one for a mode or a bypass.
        places = {(pin.pattern, bool(pin.encoding)) for pin in added + removed}
        with current.site_log.synced() as store, store.writing():
            if [pin for pin in store.pins() if (pin.pattern, bool(pin.encoding)) in places] != added:
                raise ValueError("That pin has been changed again since, so it cannot be undone.")
            store.change_pins(removed, added)
        verb, pins = ("Restored", removed) if removed else ("Removed", added)
        return _answer(f"Undone. {verb} the pin on {actions.described(pins)}.")

    @forms.post("/forget")
    def forget() -> ResponseReturnValue:
        with current.site_log.synced() as store:
            message = actions.forget(store, _field("site"))
            current.site_log.drop({_field("site")})
            wider = actions.wider_pins(store, _field("site"))
        return _answer(message, *(_offer_to_unpin(each) for each in wider if each.choice != BYPASS))

    @forms.post("/<any(trust, distrust):verb>")
    def change_trust(verb: str) -> ResponseReturnValue:
        act = actions.trust if verb == "trust" else actions.distrust
        with current.site_log.synced() as store:
            return _answer(act(store, _field("site"), _field("what")))

    @forms.post("/proxy-mode")
    def proxy_mode() -> ResponseReturnValue:
        if (new := _field("choice")) not in MODES:
            raise ValueError(f"The mode must be one of {', '.join(MODES)}.")
        asyncio.run_coroutine_threadsafe(_set_mode(new), ctx.master.event_loop).result(_LOOP_SECONDS)
        message = f"The proxy is in {new} mode until it stops."
        if any(each.choice in MODES for each in current.site_log.pins):
            message += " Sites with a mode of their own keep it."
        return _answer(message + _HARD_RELOAD)

    @forms.post("/previews")
    def previews() -> ResponseReturnValue:
        if not _field("keep"):
            current.site_log.previews.stop_asking_for(_field("site"))
            return _answer("Previews of this site's private and correctly labelled pages are dropped.")
        current.site_log.previews.ask_for(_field("site"))
        return _answer("Previews are now kept. Hold Shift and reload a page there. Then reload this one.")

    @forms.errorhandler(ValueError)
    def refused(error: ValueError) -> ResponseReturnValue:
        return {"message": readable_message(str(error), None)}, 400

    return forms


async def _set_mode(mode: str) -> None:
    """Options may be changed only on the event loop, and the dashboard runs in other threads."""
    ctx.options.update(unbake_mode=mode)  # type: ignore[no-untyped-call]


def _field(name: str) -> str:
    return request.args.get(name, "")


def _answer(message: str, *offers: dict[str, str]) -> ResponseReturnValue:
    """Each offer has a button's label, its action, and the action's fields."""
    return {"message": readable_message(message, _field("choice")), "offers": offers}


def _offer_to_undo(added: list[Pin], removed: list[Pin]) -> list[dict[str, str]]:
    offer = {"label": "Undo", "action": "undo", "added": _as_field(added), "removed": _as_field(removed)}
    return [offer] if added or removed else []


def _offer_to_unpin(pin: Pin) -> dict[str, str]:
    label = readable_message(f"Unpin {actions.described([pin])}", pin.choice)
    return {"label": label, "action": "unpin", "site": str(pin.pattern), "choice": pin.choice}


def _as_field(pins: Iterable[Pin]) -> str:
    return json.dumps([(str(pin.pattern), pin.choice) for pin in pins])


def _pins_in(field: str) -> list[Pin]:
    return [Pin(Pattern.parse(site), parse_choice(choice)) for site, choice in json.loads(_field(field))]
