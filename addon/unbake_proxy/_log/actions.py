"""What a user can ask of the database, from the command line, mitmproxy's prompt or the dashboard.

Each function takes what the user typed and returns what to tell them, or raises ValueError.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import BYPASS, LEAVE, MODES, Pattern, Pin, PinSet, parse_choice
from unbake_proxy._log.store import Store

# This many of the latest decisions are searched for pages that a new pin would miss or harm.
_RECENT_DECISIONS = 2000
_PAGES_NAMED = 3
OLD_TLS = "old-tls"
NO_EFFECT = "It has no effect"
_NOW_BYPASSED = "{} is now bypassed: new connections to it are not decrypted, logged or changed."


class ProxySettings(Protocol):
    """The running proxy's options that can keep a pin from having an effect."""

    @property
    def mode(self) -> str: ...
    @property
    def only(self) -> Sequence[Pattern]: ...


def pin(
    store: Store,
    site: str,
    choice: str,
    *,
    settings: ProxySettings | None = None,
    instead_of: Sequence[Pin] = (),
) -> str:
    """`choice` is an encoding, "leave", a mode or "bypass". `settings` are the running proxy's, if known."""
    pattern, choice = Pattern.parse(site), parse_choice(choice)
    if choice == BYPASS and (pattern.path or "://" in site):  # A pasted URL stands for its host.
        pattern = Pattern(pattern.host, None, "")
    new = Pin(pattern, choice)
    if pattern.path and not new.encoding:
        raise ValueError(f"{choice} is for a whole site. Write {Pattern(pattern.host, pattern.port, '')}")
    same_kind = [
        old for old in store.pins() if old.pattern == pattern and bool(old.encoding) == bool(new.encoding)
    ]
    store.pin(pattern, choice, instead_of=instead_of)

    aim = f"{choice} mode" if choice in MODES else "be left alone" if choice == LEAVE else choice
    said = [_NOW_BYPASSED.format(pattern) if choice == BYPASS else f"Pinned {pattern} to {aim}."]
    if replaced := [old for old in (*same_kind, *instead_of) if old != new]:
        said.append(f"That replaces the pin on {_described(replaced)}.")
    if choice == BYPASS:
        if store.sites(pattern):
            said.append("What was logged before stays. To erase it, forget the site.")
        if domain := uncovered_domain(store, pattern.host):
            said.append(f"To cover the other names in its domain, bypass {domain} too.")
        return " ".join(said)
    if pattern.path and pattern.query is None and not pattern.path.endswith("/"):
        said.append(
            f"That covers every path that starts with {pattern.path}; for one page, write '={pattern}'."
        )
    return " ".join([*said, *_caveats(store, new, settings)])


def uncovered_domain(store: Store, host: str) -> str | None:
    """The wildcard that covers a host with and without "www.", unless that is bypassed already."""
    domain = f"*.{host.removeprefix('www.')}"
    is_name = not re.search(r"^[*[]|\.\d+$", host)  # neither a wildcard nor an IP address
    return domain if is_name and not PinSet(store.pins()).bypasses(f"{domain}:") else None


def unpin(store: Store, site: str, choice: str | None = None) -> str:
    """Remove what is pinned on a pattern, or only that choice."""
    pattern, pins = Pattern.parse(site), store.pins()
    wanted = choice and parse_choice(choice)
    on_host = [pin for pin in pins if pin.pattern.host == pattern.host]
    fitting = [pin for pin in on_host if not wanted or pin.choice == wanted]
    # A host with no port stands for the host on any port.
    matches = [pin for pin in fitting if pin.pattern == pattern] or [
        pin for pin in fitting if pin.pattern._replace(port=None) == pattern
    ]
    if not matches:
        hint = f" That host has: {_described(on_host)}" if on_host else ""
        raise ValueError(f"there is no {f'{wanted} ' if wanted else ''}pin on {pattern}.{hint}")
    store.unpin(matches)
    said = f"Unpinned {_described(matches)}."
    if any(pin.choice == BYPASS for pin in matches) and not PinSet(store.pins()).bypasses(_as_site(pattern)):
        said += " It is no longer bypassed."
    if left := [pin for pin in pins if pin not in matches and _includes(pin.pattern, pattern)]:
        said += f" Still in force there: {_described(left)}."
    return said


def forget(store: Store, site: str, *, then_bypass: bool = False) -> str:
    """Erase all that is stored about a site but its bypass. `then_bypass` covers its host on every port."""
    pattern = Pattern.parse(site)
    if pattern.path:
        raise ValueError(
            f"only a whole site can be forgotten. Write {Pattern(pattern.host, pattern.port, '')}"
        )
    pattern = pattern._replace(port=None) if then_bypass else pattern
    own_pins = [pin for pin in store.pins() if pattern.covers(_as_site(pin.pattern))]
    if then_bypass:  # The bypass comes first, so that no proxy can log the site again in between.
        store.pin(pattern, BYPASS)
    trusted, old_tls = _trusted_sites(store, pattern)
    sites = sorted({*store.sites(pattern), *trusted, *old_tls})
    pins = [pin for pin in own_pins if pin.choice != BYPASS]
    removed = [old for old in store.removed_pins(math.inf) if pattern.covers(_as_site(old))]
    has_rows = bool(sites or pins or removed)
    if has_rows:
        # Removed pins for any port also name the host, so they go with its last site.
        if set(store.sites(pattern._replace(port=None))) <= set(sites):
            removed += [old for old in store.removed_pins(math.inf) if old[:2] == (pattern.host, None)]
        store.forget(sites, [*(pin.pattern for pin in pins), *removed])
    is_known = has_rows or bool(own_pins) or then_bypass
    said = [
        f"Forgot {_listed(sites or [pattern], 10)}." if is_known else f"nothing is stored about {pattern}."
    ]
    said += _trust_removed(trusted, old_tls)
    if pins:
        said.append(f"Unpinned {_described(pins)}.")
    if then_bypass:
        said.append(_NOW_BYPASSED.format(pattern))
    elif bypasses := [pin.pattern for pin in own_pins if pin.choice == BYPASS]:
        said.append(f"The bypass on {_listed(bypasses)} stays, and so does that name, until you unpin it.")
    if wider := wider_pins(store, str(pattern)):
        said.append(
            f"A wider pin still covers it: {_described(wider)}. To remove it, unpin '{wider[0].pattern}'."
        )
    if not store.scrub():
        said.append(
            "The file still holds traces, as it is busy or its disk is full. Forget the site again later."
        )
    if not is_known:
        raise ValueError(" ".join(said))
    return " ".join(said)


def wider_pins(store: Store, site: str) -> list[Pin]:
    """The pins that cover this site and other sites too."""
    pattern = Pattern.parse(site)
    on_site = PinSet(store.pins()).on_site(_as_site(pattern))
    return [pin for pin in on_site if not pattern.covers(_as_site(pin.pattern))]


def trust(store: Store, site: str, fingerprint: str) -> str:
    """For one host and port, accept one certificate in place of any before. Or allow OLD_TLS there."""
    pattern = Pattern.parse(site)
    if pattern.host.startswith("*.") or pattern.path:
        raise ValueError("trust is for one whole site. Write its host, with no wildcard or path")
    name = f"{pattern.host}:{pattern.port or 443}"
    if re.sub(r"[\s_-]", "", fingerprint.lower()) == "oldtls":
        store.allow_old_tls(name)
        return f"Allowed old TLS for {name}, and for no other site. Its certificate is still checked."
    digits, old = _parse_fingerprint(fingerprint), store.certificates().get(name)
    store.trust(name, digits)
    replaced = f" That replaces the certificate {old[:16]}…" if old and old != digits else ""
    return f"Trusted the certificate {digits[:16]}… for {name}, and for no other site.{replaced}"


def distrust(store: Store, site: str, only: str = "") -> str:
    """Remove a site's trusted certificate and its old TLS. `only` can be OLD_TLS, or a fingerprint."""
    pattern = Pattern.parse(site)
    trusted, old_tls = _trusted_sites(store, pattern)
    if only:
        trusted = [name for name in trusted if store.certificates()[name] == only]
        old_tls = old_tls if only == OLD_TLS else []
    if not trusted and not old_tls:
        raise ValueError(f"there is no such trust for {pattern}.")
    store.distrust(trusted)
    store.refuse_old_tls(old_tls)
    return " ".join(_trust_removed(trusted, old_tls))


def _trusted_sites(store: Store, pattern: Pattern) -> tuple[list[str], list[str]]:
    """Of a pattern's sites, those with a trusted certificate, and those that may use old TLS."""
    return [*filter(pattern.covers, store.certificates())], sorted(filter(pattern.covers, store.old_tls()))


def _trust_removed(trusted: Sequence[str], old_tls: Sequence[str]) -> Iterator[str]:
    if trusted:
        yield f"Stopped trusting the certificate of {_listed(trusted)}."
    if old_tls:
        yield f"Stopped allowing old TLS for {_listed(old_tls)}."


def _caveats(store: Store, new: Pin, settings: ProxySettings | None) -> Iterator[str]:
    """Warnings for a new pin that does less, or more, than it seems to."""
    pins, site = PinSet(store.pins()), _as_site(new.pattern)
    if pins.bypasses(site):
        yield f"{NO_EFFECT} while the site is bypassed."
        return
    only = settings.only if settings else ()
    if only and not any(each.covers(site) or new.pattern.covers(_as_site(each)) for each in only):
        yield f"{NO_EFFECT} while unbake_only leaves the site out."
        return
    narrower = [
        pin
        for pin in pins
        if bool(pin.encoding) == bool(new.encoding)
        and pin.choice != new.choice
        and pin.pattern.breadth < new.pattern.breadth
        and _includes(new.pattern, pin.pattern)
    ]
    if narrower:
        yield f"Narrower pins still win: {_described(narrower)}."
    if new.encoding in (None, LEAVE):
        return
    if (pins.mode_of(site) or (settings and settings.mode)) == "observe":
        yield f"{NO_EFFECT} while the {'site' if pins.mode_of(site) else 'proxy'} is in observe mode."

    latest = {
        (decision.site, decision.path): decision
        for decision in store.decisions(new.pattern, limit=_RECENT_DECISIONS).values()
        if decision.encoding and pins.find(decision.site, decision.path, new.pattern.query or "") == new
    }
    others = [decision for decision in latest.values() if decision.encoding != new.choice]
    if marked := [decision.path for decision in others if decision.method == "bom"]:
        yield f"{NO_EFFECT} on {_listed(marked, _PAGES_NAMED)}: a byte order mark beats a pin."
    if sound := [decision.path for decision in latest.values() if _would_be_harmed(decision, new.choice)]:
        pages = _listed(sound, _PAGES_NAMED)
        yield f"Warning: it also relabels {pages}, where a true label or valid UTF-8 says otherwise."
    elif not new.pattern.path and (
        right := store.unflagged_encodings(new.pattern) - {new.choice, "US-ASCII"}
    ):
        # Pages that needed nothing have no rows, so only the totals know of them.
        yield f"Warning: it also relabels the pages there that were right as {_listed(sorted(right))}."


def _would_be_harmed(decision: Decision, encoding: str) -> bool:
    if decision.method == "pin":
        was_sound = decision.had_a_sound_label or decision.overruled_a_sound_page
        return was_sound and (decision.declared or "UTF-8") != encoding
    is_sound = decision.had_a_sound_label or decision.encoding == "UTF-8"
    return is_sound and decision.method != "bom" and decision.encoding not in (encoding, "US-ASCII")


def _as_site(pattern: Pattern) -> str:
    """The pattern as a site name, so that `wide.covers(_as_site(narrow))` compares two patterns."""
    return f"{pattern.host}:{pattern.port}"


def _includes(wide: Pattern, narrow: Pattern) -> bool:
    """Whether one pattern covers every page that another does."""
    if wide.query is not None and narrow.query is None:
        return False
    return wide.covers(_as_site(narrow)) and wide.covers_page(narrow.path, narrow.query or "")


def _described(pins: Iterable[Pin]) -> str:
    return _listed(f"{pin.pattern} ({pin.choice})" for pin in pins)


def _listed(things: Iterable[object], most: int | None = None) -> str:
    names = list(dict.fromkeys(map(str, things)))
    more = len(names) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more} more" if more else "")


def _parse_fingerprint(text: str) -> str:
    """Read a fingerprint as browsers and OpenSSL print it."""
    digits = re.sub(r"[\s:-]", "", re.sub(r"^sha-?256( fingerprint)?[:=]", "", text.strip().lower()))
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError(f"{text[:100]!a} is not a SHA-256 fingerprint, which has 64 hexadecimal digits")
    return digits
