"""What a site's page shows: its flagged pages, the page to preview, and the scopes that a pin can have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from unbake_proxy._dashboard.display import ending, readable_page, readable_path, readable_pattern
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import Pattern, Pin, PinSet, query_checksum
from unbake_proxy._log.previews import KeptBody
from unbake_proxy._log.summaries import FlaggedPage


class Page(NamedTuple):
    path: str
    query: str | None  # None where it is not known, since the log has no queries


def flagged_by_kind(flagged: Iterable[FlaggedPage], kept: Iterable[tuple[str, str]]) -> dict[str, list[Page]]:
    """By flag, or under "overruled" where a pin raised it."""
    queries = {(path, query_checksum(query)): query for path, query in kept}
    kinds = defaultdict(list)
    for path, checksum, flag, is_by_pin in flagged:
        kinds["overruled" if is_by_pin else flag].append(
            Page(path, queries.get((path, checksum), None if checksum else ""))
        )
    return kinds


def page_to_show(
    asked: Mapping[str, str],
    kept: Mapping[tuple[str, str], KeptBody],
    flagged: Mapping[str, Sequence[Page]],
    decisions: Sequence[Decision],
) -> Page | None:
    """The page in the URL. Failing that, one with a preview: flagged ones first, then pages, then scripts."""
    if path := asked.get("path"):
        return Page(path, asked.get("query", next((query for at, query in kept if at == path), None)))
    pages_first = sorted(kept, key=lambda key: kept[key].decision.role != "page")
    for page in (*(page for pages in flagged.values() for page in pages), *pages_first):
        if page in kept:
            return Page(*page)
    return next((Page(decision.path, None) for decision in decisions if decision.role == "page"), None)


def scopes(site: str, page: Page | None, pin: Pin | None, encoding: str | None) -> dict[str, str]:
    """The patterns that a pin could have, with their labels. That of the page's own pin is among them."""
    labels = {site: "the whole site"}
    if page:
        folder = page.path[: page.path.rfind("/") + 1]
        if folder not in ("", "/"):
            labels[site + folder] = f"all under {ending(readable_path(folder, encoding))}"
        if page.query is not None and page.path.startswith("/"):
            pattern = f"={site}{page.path}" + (f"?{page.query}" if page.query else "")
            labels[pattern] = f"only {ending(readable_page(page.path, page.query, encoding))}"
    if pin:
        labels.setdefault(str(pin.pattern), f"all of {ending(readable_pattern(pin.pattern, encoding))}")
    return labels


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
