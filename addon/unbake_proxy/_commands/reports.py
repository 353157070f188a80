"""Sites and decisions as terminal text and as JSON data."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from tabulate import tabulate

from unbake._for_proxy import printable
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import BYPASS, MODES
from unbake_proxy._log.store import Store
from unbake_proxy._log.summaries import SiteSummary, summaries

_SITE_COLUMNS = ("SITE", "RESPONSES", "CHANGED", "UNSURE", "SUSPECT", "ENCODINGS", "LANGUAGES", "LAST SEEN")


def sites_table(store: Store) -> str:
    sites = summaries(store)
    rows = [
        (
            printable(site.site),
            *(site.responses, site.changed, site.flagged["unsure"], site.flagged["suspect"]),
            *(_commonest(site.encodings), _commonest(site.languages)),
            clock(site.last_seen),
        )
        for site in sites
    ]
    parts = [
        tabulate(rows, _SITE_COLUMNS, "plain") if rows else "No sites yet. Browse through the proxy first."
    ]
    if pins := store.pins():
        parts.append(tabulate([(str(pin.pattern), pin.choice) for pin in pins], ("PIN", "CHOICE"), "plain"))
    if trusted := store.certificates():
        parts.append(tabulate(trusted.items(), ("TRUSTED FOR", "SHA-256"), "plain", disable_numparse=True))
    if old_tls := store.old_tls():
        parts.append(f"Old TLS is allowed for {', '.join(sorted(old_tls))}.")
    if mendable := [printable(site.site) for site in sites if site.flagged["mendable"]]:
        parts.append(f"Text is garbled at the source on {', '.join(mendable[:5])}. Try `pin SITE mend`.")
    return "\n\n".join(parts)


def log_lines(decisions: Iterable[Decision]) -> list[str]:
    return [printable(f"{clock(d.time)}  {d.site}{d.path}  {d.summary()}") for d in decisions]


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


def clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).astimezone().isoformat(timespec="milliseconds")


def _commonest(counts: Counter[str]) -> str:
    names = [name for name, _ in counts.most_common(3)]
    return printable(", ".join(names) + (f" +{len(counts) - 3}" if len(counts) > 3 else ""))
