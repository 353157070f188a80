"""What a site's page shows: its flagged pages, the page to preview, and the scopes that a pin can have."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from unbake_proxy._dashboard.display import ending, readable_page, readable_path, readable_pattern
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import Pin, query_checksum
from unbake_proxy._log.summaries import FlaggedPage


class Page(NamedTuple):
    path: str
    query: str | None  # None where it is not known, since the log has no queries


def flagged_by_kind(flagged: Iterable[FlaggedPage], known: Iterable[Page]) -> dict[str, list[Page]]:
    """By flag, or under "overruled" where a pin raised it. `known` pages supply the queries."""
    queries = {(path, query_checksum(query or "")): query for path, query in known}
    kinds = defaultdict(list)
    for _, path, checksum, flag, pin in flagged:
        query = queries.get((path, checksum), None if checksum else "")
        kinds["overruled" if pin and flag == "suspect" else flag].append(Page(path, query))
    return kinds


def page_to_show(
    asked: Mapping[str, str], known: Sequence[Page], flagged: Iterable[Page], decisions: Iterable[Decision]
) -> Page | None:
    """The page in the URL. Failing that, a known page, flagged ones first, or else the latest in the log."""
    if path := asked.get("path"):
        queries = (query for at, query in chain(flagged, known) if at == path)
        return Page(path, asked.get("query", next(queries, None)))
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
