"""Which sites unbake does not even look at."""

from unbake_proxy._log.pins import PinSet
from unbake_proxy._options import Settings


def is_bypassed(site: str, pins: PinSet, settings: Settings) -> bool:
    """Whether a pin, or a list of chosen sites that lacks it, keeps unbake off a site ("host:port")."""
    if settings.only and not any(pattern.covers(site) for pattern in settings.only):
        return True
    return pins.bypasses(site)
