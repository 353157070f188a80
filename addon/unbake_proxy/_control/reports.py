"""Sites and decisions as terminal text and as JSON data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from tabulate import tabulate

from unbake._text.output import printable
from unbake_proxy._log.decision import Decision
from unbake_proxy._log.pins import Pin
from unbake_proxy._log.summaries import SiteSummary

_SITE_COLUMNS = ("SITE", "RESPONSES", "CHANGED", "UNSURE", "SUSPECT", "ENCODINGS", "LANGUAGES", "LAST SEEN")


def sites_table(sites: Sequence[SiteSummary], pins: Sequence[Pin]) -> str:
    rows = [
        (
            printable(site.site),
            *(site.responses, site.changed, site.unsure, site.suspect),
            *(_commonest(site.encodings), _commonest(site.languages)),
            clock(site.last_seen),
        )
        for site in sites
    ]
    parts = [
        tabulate(rows, _SITE_COLUMNS, "plain") if rows else "No sites yet. Browse through the proxy first."
    ]
    if pins:
        parts.append(
            tabulate([(str(pin.pattern), pin.encoding) for pin in pins], ("PIN", "ENCODING"), "plain")
        )
    return "\n\n".join(parts)


def log_lines(decisions: Iterable[Decision]) -> list[str]:
    return [printable(f"{clock(d.time)}  {d.site}{d.path}  {d.summary()}") for d in decisions]


def site_data(site: SiteSummary) -> dict[str, object]:
    return {
        "site": site.site,
        "responses": site.responses,
        "changed": site.changed,
        "unsure": site.unsure,
        "suspect": site.suspect,
        "encodings": dict(site.encodings.most_common()),
        "languages": dict(site.languages.most_common()),
        "actions": dict(site.actions.most_common()),
        "pins": {str(pin.pattern): pin.encoding for pin in site.pins},
        "last_seen": _timestamp(site.last_seen),
    }


def decision_data(decision: Decision) -> dict[str, object]:
    return decision._asdict() | {"time": _timestamp(decision.time)}


def clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="milliseconds")


def _commonest(counts: Counter[str]) -> str:
    names = [name for name, _ in counts.most_common(3)]
    return printable(", ".join(names) + (f" +{len(counts) - 3}" if len(counts) > 3 else ""))
