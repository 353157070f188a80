"""What a user can ask of the database, from the command line, mitmproxy's prompt or the dashboard.

Each function takes what the user typed and returns what to tell them, or raises ValueError.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from unbake_proxy._log.pins import BYPASS, LEAVE, MODES, Pattern, Pin, PinSet, parse_choice
from unbake_proxy._log.store import Store

OLD_TLS = "old-tls"
_SITES_NAMED = 10


class ProxySettings(Protocol):
    """The running proxy's options that can keep a pin from having an effect."""

    @property
    def mode(self) -> str: ...
    @property
    def only(self) -> Sequence[Pattern]: ...


def pin(store: Store, site: str, choice: str, *, settings: ProxySettings | None = None) -> str:
    """`choice` is an encoding, "leave", a mode or "bypass". `settings` are the running proxy's, if known."""
    pattern, choice = Pattern.parse(site), parse_choice(choice)
    if choice == BYPASS and (pattern.path or "://" in site):  # A pasted URL stands for its host.
        pattern = Pattern(pattern.host, None, "")
    new = Pin(pattern, choice)
    if pattern.path and not new.encoding:
        raise ValueError(f"{choice} is for a whole site. Write {Pattern(pattern.host, pattern.port, '')}")
    rivals = [old for old in store.pins() if old != new and bool(old.encoding) == bool(new.encoding)]
    store.change_pins(added=[new])

    if choice == BYPASS:
        said = [f"{pattern} is now bypassed: new connections to it are not decrypted, logged or changed."]
        if store.sites(pattern):
            said.append("What was logged before stays. To erase it, forget the site.")
        domain = f"*.{pattern.host.removeprefix('www.')}"
        is_name = not re.search(r"^[*[]|\.\d+$", pattern.host)  # neither a wildcard nor an IP address
        if is_name and not PinSet(store.pins()).bypasses(f"{domain}:"):
            said.append(f"To cover the other names in its domain, bypass {domain} too.")
    else:
        aim = f"{choice} mode" if choice in MODES else "be left alone" if choice == LEAVE else choice
        said = [f"Pinned {_named(pattern)} to {aim}."]
        if pattern.path and pattern.query is None:
            said.append("The pin covers every path that starts that way.")
        if cause := obstacle(store, new, settings):
            said.append(f"It has no effect while {cause}.")
        narrower = [old for old in rivals if old.pattern.breadth < pattern.breadth and old.choice != choice]
        if winners := [old for old in narrower if _includes(pattern, old.pattern)]:
            said.append(f"Narrower pins still win: {described(winners)}.")
    if replaced := [old for old in rivals if old.pattern == pattern]:
        said.append(f"That replaces the pin on {described(replaced)}.")
    return " ".join(said)


def obstacle(store: Store, pin: Pin, settings: ProxySettings | None) -> str | None:
    """What keeps a pin from having any effect."""
    pins, site = PinSet(store.pins()), _as_site(pin.pattern)
    if pins.bypasses(site):
        return "the site is bypassed"
    only = settings.only if settings else ()
    if only and not any(each.covers(site) or pin.pattern.covers(_as_site(each)) for each in only):
        return "unbake_only leaves the site out"
    if pin.encoding and (pins.mode_of(site) or (settings and settings.mode)) == "observe":
        return f"the {'site' if pins.mode_of(site) else 'proxy'} is in observe mode"
    return None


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
        others = ", ".join(f"{pin.pattern} ({pin.choice})" for pin in on_host)
        hint = f" That host has: {others}" if others else ""
        raise ValueError(f"there is no {f'{wanted} ' if wanted else ''}pin on {pattern}.{hint}")
    store.change_pins(removed=matches)
    if not store.sites(pattern):  # The pin may have held the last copy of a forgotten site's name.
        store.scrub()
    said = f"Unpinned {described(matches)}."
    if any(pin.choice == BYPASS for pin in matches) and not PinSet(store.pins()).bypasses(_as_site(pattern)):
        said += " It is no longer bypassed."
    if left := [pin for pin in pins if pin not in matches and _includes(pin.pattern, pattern)]:
        said += f" Still in force there: {described(left)}."
    return said


def forget(store: Store, site: str) -> str:
    """Erase all that is stored about a site but its bypass."""
    pattern = Pattern.parse(site)
    if pattern.path:
        raise ValueError(
            f"only a whole site can be forgotten. Write {Pattern(pattern.host, pattern.port, '')}"
        )
    own_pins = [pin for pin in store.pins() if pattern.covers(_as_site(pin.pattern))]
    trusted, old_tls = _trusted_sites(store, pattern)
    sites = sorted({*store.sites(pattern), *trusted, *old_tls})
    pins = [pin for pin in own_pins if pin.choice != BYPASS]
    had_pins = any(pattern.covers(_as_site(old)) for old in store.removed_pins(math.inf))
    if is_known := bool(sites or own_pins or had_pins):
        store.forget(sites, pins)
    said = [f"Forgot {_listed(sites or [pattern])}." if is_known else f"nothing is stored about {pattern}."]
    said += _trust_removed(trusted, old_tls)
    if pins:
        said.append(f"Unpinned {described(pins)}.")
    if bypasses := [pin.pattern for pin in own_pins if pin.choice == BYPASS]:
        said.append(f"The bypass on {_listed(bypasses)} stays, and so does that name, until you unpin it.")
    if wider := wider_pins(store, str(pattern)):
        said.append(
            f"A wider pin still covers it: {described(wider)}. To remove it, unpin '{wider[0].pattern}'."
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
    name = tls_site(Pattern.parse(site))
    if re.sub(r"[\s_-]", "", fingerprint.lower()) == "oldtls":
        store.allow_old_tls(name)
        return f"Allowed old TLS for {name}, and for no other site. Its certificate is still checked."
    digits, old = _parse_fingerprint(fingerprint), store.certificates().get(name)
    store.trust(name, digits)
    replaced = f" That replaces the certificate {old[:16]}…" if old and old != digits else ""
    return f"Trusted the certificate {digits[:16]}… for {name}, and for no other site.{replaced}"


def tls_site(pattern: Pattern) -> str:
    if pattern.host.startswith("*.") or pattern.path:
        raise ValueError("trust is for one whole site. Write its host, with no wildcard or path")
    return f"{pattern.host}:{pattern.port or 443}"


def distrust(store: Store, site: str, only: str = "") -> str:
    """Remove a site's trusted certificate and its old TLS. `only` can be OLD_TLS, or a fingerprint."""
    pattern = Pattern.parse(site)
    trusted, old_tls = _trusted_sites(store, pattern)
    if only:
        trusted = [name for name in trusted if store.certificates()[name] == only]
        old_tls = old_tls if only == OLD_TLS else []
    if not trusted and not old_tls:
        raise ValueError(f"there is no such trust for {pattern}.")
    store.distrust(trusted, old_tls)
    return " ".join(_trust_removed(trusted, old_tls))


def _trusted_sites(store: Store, pattern: Pattern) -> tuple[list[str], list[str]]:
    """Of a pattern's sites, those with a trusted certificate, and those that may use old TLS."""
    return [*filter(pattern.covers, store.certificates())], sorted(filter(pattern.covers, store.old_tls()))


def _trust_removed(trusted: Sequence[str], old_tls: Sequence[str]) -> Iterator[str]:
    if trusted:
        yield f"Stopped trusting the certificate of {_listed(trusted)}."
    if old_tls:
        yield f"Stopped allowing old TLS for {_listed(old_tls)}."


def _as_site(pattern: Pattern) -> str:
    """The pattern as a site name, so that `wide.covers(_as_site(narrow))` compares two patterns."""
    return f"{pattern.host}:{pattern.port}"


def _includes(wide: Pattern, narrow: Pattern) -> bool:
    """Whether one pattern covers every page that another does."""
    if wide.query is not None and narrow.query is None:
        return False
    return wide.covers(_as_site(narrow)) and wide.covers_page(narrow.path, narrow.query or "")


def described(pins: Iterable[Pin]) -> str:
    return ", ".join(f"{_named(pin.pattern)} ({pin.choice})" for pin in pins)


def _named(pattern: Pattern) -> str:
    return str(pattern) if pattern.query is None else f"the page {str(pattern).removeprefix('=')}"


def _listed(sites: Sequence[object]) -> str:
    more = len(sites) - _SITES_NAMED
    return ", ".join(map(str, sites[:_SITES_NAMED])) + (f" and {more} more" if more > 0 else "")


def _parse_fingerprint(text: str) -> str:
    """Read a fingerprint as browsers and OpenSSL print it."""
    digits = re.sub(r"[\s:-]", "", re.sub(r"^sha-?256( fingerprint)?[:=]", "", text.strip().lower()))
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError(f"{text[:100]!a} is not a SHA-256 fingerprint, which has 64 hexadecimal digits")
    return digits
