"""Sites and decisions as terminal text and as JSON data."""

import contextlib
import re
import sys
import textwrap
from collections import Counter
from datetime import UTC, datetime

from tabulate import tabulate

from unbake._for_proxy import printable
from unbake_proxy._log.decision import Decision, clock
from unbake_proxy._log.pins import BYPASS, MODES, Pattern, readable_site
from unbake_proxy._log.store import Store
from unbake_proxy._log.summaries import SiteSummary, summaries

_SITE_COLUMNS = ("SITE", "ENCODINGS", "LANGUAGES", "RESPONSES", "CHANGED", "LAST SEEN", "STILL FLAGGED")
_NARROW_SITE = "{}  {}  {}\n  responses {}, changed {}, last seen {}\n  {}"
# Latin beside Greek or Cyrillic in one label, as in a false "apple" whose first letter is Cyrillic.
_LOOKALIKE = re.compile(r"[a-z][^.]*[\u0370-\u052f]|[\u0370-\u052f][^.]*[a-z]")


def sites_table(store: Store, width: int) -> str:
    """A table if it fits `width` columns, and else a few lines for each site."""
    sites = summaries(store)
    rows = [
        (
            *(_shown(site.site), _commonest(site.encodings), _commonest(site.languages)),
            *(site.responses, site.changed, clock(site.last_seen)),
            ", ".join(f"{count} {flag}" for flag, count in site.flagged.most_common()),
        )
        for site in sites
    ]
    table = tabulate(rows, _SITE_COLUMNS, "plain")
    if max(map(len, table.splitlines())) > width:
        table = "\n".join(_NARROW_SITE.format(*row).rstrip() for row in rows)
    parts = [table if rows else "No sites yet. Browse through the proxy first."]
    if pins := store.pins():
        parts.append(tabulate([(str(pin.pattern), pin.choice) for pin in pins], ("PIN", "CHOICE"), "plain"))
    if trusted := [*store.certificates().items(), *((site, "old-tls") for site in sorted(store.old_tls()))]:
        parts.append(tabulate(trusted, ("TRUSTED FOR", "SHA-256"), "plain", disable_numparse=True))
    if mendable := [_shown(site.site) for site in sites if site.flagged["mendable"]]:
        parts.append(f"Text is garbled at the source on {', '.join(mendable[:5])}. Try `pin SITE mend`.")
    return "\n\n".join(parts)


def log_line(decision: Decision, width: int | None = None) -> str:
    """With a `width`, the decision is wrapped under its page."""
    page = f"{clock(decision.time)}  {_shown(decision.site)}{printable(decision.path)}"
    summary = printable(decision.summary())
    return "\n  ".join([page, *textwrap.wrap(summary, width - 2)]) if width else f"{page}  {summary}"


def print_first(printed: set[str], decision: Decision) -> None:
    """Print one line for a site, when it is first changed or flagged."""
    if decision.site not in printed and (decision.changed_the_response or decision.needs_attention):
        printed.add(decision.site)
        print(log_line(decision), file=sys.stderr)


def site_data(site: SiteSummary) -> dict[str, object]:
    return {
        "site": site.site,
        "responses": site.responses,
        "changed": site.changed,
        "unsure": site.flags["unsure"],
        "suspect": site.flags["suspect"],
        "mendable": site.flags["mendable"],
        "flagged": dict(site.flagged),
        "encodings": dict(site.encodings.most_common()),
        "languages": dict(site.languages.most_common()),
        "actions": dict(site.actions.most_common()),
        "pins": {str(pin.pattern): pin.encoding for pin in site.pins if pin.encoding},
        "mode": next((pin.choice for pin in site.pins if pin.choice in MODES), None),
        "bypassed": any(pin.choice == BYPASS for pin in site.pins),
        "last_seen": _timestamp(site.last_seen),
    }


def decision_data(decision: Decision) -> dict[str, object]:
    return decision._asdict() | {"time": _timestamp(decision.time)}


def _shown(site: str) -> str:
    """In its own script, unless it could pass for another name, or `pin` would read it as another."""
    name = readable_site(site)
    with contextlib.suppress(ValueError):
        if name != site and not _LOOKALIKE.search(name) and Pattern.parse(name).covers(site):
            return name
    return printable(site)


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).astimezone().isoformat(timespec="milliseconds")


def _commonest(counts: Counter[str]) -> str:
    names = [name for name, _ in counts.most_common(3)]
    return printable(", ".join(names) + (f" +{len(counts) - 3}" if len(counts) > 3 else ""))
