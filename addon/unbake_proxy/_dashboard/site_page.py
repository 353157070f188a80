"""What a site's page shows: its flagged pages, the page to preview, and the scopes that a pin can have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from unbake_proxy._dashboard.display import ending, readable_page, readable_path, readable_pattern
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import Pattern, Pin, PinSet, query_checksum
from unbake_proxy._log.summaries import FlaggedPage

# Narrowing is offered only if it takes no more pins than fit on its button.
_MAX_NARROWER_PINS = 4


class Page(NamedTuple):
    path: str
    query: str | None  # None where it is not known, since the log has no queries


class Narrowing(NamedTuple):
    pin: Pin
    to: list[Pattern]


def flagged_by_kind(flagged: Iterable[FlaggedPage], known: Iterable[Page]) -> dict[str, list[Page]]:
    """By flag, or under "overruled" where a pin raised it. `known` pages supply the queries."""
    queries = {(path, query_checksum(query or "")): query for path, query in known}
    kinds = defaultdict(list)
    for path, checksum, flag, is_by_pin in flagged:
        kinds["overruled" if is_by_pin else flag].append(
            Page(path, queries.get((path, checksum), None if checksum else ""))
        )
    return kinds


def page_to_show(
    asked: Mapping[str, str], known: Sequence[Page], flagged: Iterable[Page], decisions: Iterable[Decision]
) -> Page | None:
    """The page in the URL. Failing that, a known page, flagged ones first, or else the latest in the log."""
    if path := asked.get("path"):
        return Page(path, asked.get("query", next((query for at, query in known if at == path), None)))
    logged = (Page(decision.path, None) for decision in decisions if decision.role == "page")
    return next(chain((page for page in flagged if page in known), known, logged), None)


def scopes(site: str, page: Page | None, pin: Pin | None, encoding: str | None) -> dict[str, str]:
    """The patterns that a new pin could have, narrowest first, with their labels. `pin` is the page's own."""
    labels = {}
    if page and page.path.startswith("/"):
        shown = ending(readable_page(page.path, page.query, encoding))
        if pin and pin.pattern.query is not None and not pin.pattern.host.startswith("*."):
            labels[str(pin.pattern)] = f"only {shown}"
        elif page.query is not None or page.path == "/":
            labels[f"={site}{page.path}" + (f"?{page.query}" if page.query else "")] = f"only {shown}"
        else:
            labels[site + page.path] = f"all that starts with {shown}"
        if (folder := page.path[: page.path.rfind("/") + 1]) != "/":
            labels[site + folder] = f"all under {ending(readable_path(folder, encoding))}"
    labels[site] = "the whole site"
    if pin:
        labels.setdefault(str(pin.pattern), f"all of {ending(readable_pattern(pin.pattern, encoding))}")
    return labels


def narrowing(
    site: str, pins: PinSet, overruled: Sequence[Page], decisions: Iterable[Decision]
) -> Narrowing | None:
    """How to keep a pin on the logged pages that need it, and take it off those that it overrules."""
    pin = pins.find(site, overruled[0].path, overruled[0].query or "") if overruled else None
    if pin is None or pin.pattern.host.startswith("*."):  # Other sites may need that one.
        return None
    patterns: dict[Pattern, None] = {}  # a set, in order
    for decision in decisions:
        path = decision.path
        is_needed = decision.role == "page" and decision.encoding == pin.choice
        if is_needed and all(page.path != path for page in overruled) and pins.find(site, path) == pin:
            # The widest prefix that spares every overruled page. If there is none, this one page.
            prefixes = [path[: end + 1] for end, letter in enumerate(path) if letter == "/"] + [path]
            safe = (each for each in prefixes if not any(page.path.startswith(each) for page in overruled))
            prefix = next(safe, None)
            patterns[pin.pattern._replace(path=prefix or path, query=None if prefix else "")] = None
    return Narrowing(pin, [*patterns]) if 0 < len(patterns) <= _MAX_NARROWER_PINS else None


def pins_in_the_way(pins: PinSet, site: str, page: Page, scope: Pattern) -> list[Pin]:
    """The narrower pins that would keep a new one from reaching the page that the user is looking at."""
    if not (scope.covers(site) and scope.covers_page(page.path, page.query or "")):
        return []
    return [
        pin
        for pin in pins.on_site(site)
        if pin.encoding
        and pin.pattern.covers_page(page.path, page.query or "")
        and pin.pattern.breadth < scope.breadth
    ]
