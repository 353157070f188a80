"""The totals of each site, as `sites` and the dashboard list them."""

from collections import Counter
from dataclasses import dataclass, field

from unbake_proxy._log.pins import Pin, PinSet
from unbake_proxy._log.store import Store


@dataclass(slots=True)
class SiteSummary:
    site: str
    pins: list[Pin]
    last_seen: float = 0.0
    encodings: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    unsure: int = 0
    suspect: int = 0

    @property
    def responses(self) -> int:
        return self.actions.total()

    @property
    def changed(self) -> int:
        return self.responses - self.actions["untouched"] - self.actions["observed"]

    @property
    def needs_a_look(self) -> bool:
        return bool(self.unsure or self.suspect) and not self.pins


def summaries(store: Store, only_site: str | None = None) -> list[SiteSummary]:
    """Unsure and suspect sites that have no pin come first, then the most recent."""
    pins = PinSet(store.pins())
    by_site: dict[str, SiteSummary] = {}
    for site, encoding, language, action, flag, count, last_seen in store.totals(only_site):
        if (summary := by_site.get(site)) is None:
            summary = by_site[site] = SiteSummary(site, list(pins.on_site(site)))
        summary.last_seen = max(summary.last_seen, last_seen)
        summary.actions[action] += count
        if encoding:
            summary.encodings[encoding] += count
        if language:
            summary.languages[language] += count
        summary.unsure += count * (flag == "unsure")
        summary.suspect += count * (flag == "suspect")
    return sorted(by_site.values(), key=lambda summary: (not summary.needs_a_look, -summary.last_seen))
