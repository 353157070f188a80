"""What a user can ask of the database, from the command line, mitmproxy's prompt or the dashboard.

Each function takes what the user typed and returns what to tell them, or raises ValueError.
"""

from unbake_proxy._log.pins import LEAVE, Pattern, parse_choice
from unbake_proxy._log.store import Store


def pin(store: Store, site: str, encoding: str) -> str:
    pattern, choice = Pattern.parse(site), parse_choice(encoding)
    store.pin(pattern, choice)
    return f"{pattern} is now left alone." if choice == LEAVE else f"{pattern} is now read as {choice}."


def unpin(store: Store, site: str) -> str:
    pattern = Pattern.parse(site)
    pinned = [pin.pattern for pin in store.pins()]
    on_host = [other for other in pinned if other.host == pattern.host]
    # A host with no port stands for the host on any port.
    matches = [pattern] if pattern in pinned else [p for p in on_host if p._replace(port=None) == pattern]
    if not matches:
        hint = f" That host has: {', '.join(map(str, on_host))}" if on_host else ""
        raise ValueError(f"there is no pin on {pattern}.{hint}")
    store.unpin(matches)
    return f"Unpinned {', '.join(map(str, matches))}."


def forget(store: Store, site: str) -> str:
    pattern = Pattern.parse(site)
    if pattern.path:
        raise ValueError(f"only a whole site can be forgotten. Write {pattern._replace(path='')}")
    sites = store.sites(pattern)
    pins = [pin.pattern for pin in store.pins() if pattern.covers(f"{pin.pattern.host}:{pin.pattern.port}")]
    if not sites and not pins:
        raise ValueError(f"nothing is stored about {pattern}.")
    store.forget(sites)
    if pins:
        store.unpin(pins)
    also = f" Unpinned {', '.join(map(str, pins))}." if pins else ""
    return f"Forgot {sites[0] if len(sites) == 1 else f'{len(sites)} sites'}.{also}"
