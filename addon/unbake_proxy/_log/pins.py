"""Pins: the user's own choice for a site, a wildcard domain or a path prefix."""

import contextlib
import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from unbake._encodings.labels import require_encoding

LEAVE = "leave"
_SPELLINGS_OF_LEAVE = {"leave", "leavealone", "none", "off"}
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Characters kept of a path. Servers refuse request lines from about 8,000; few real paths pass 200.
MAX_PATH = 1000
_PLAIN_PATH = re.compile(rb"[\w/.%%-]{0,%d}+(?=[?#;]|\Z)" % MAX_PATH)


class Pattern(NamedTuple):
    host: str  # "example.com" or "*.example.com", in ASCII and lower case
    port: int | None  # None for any
    path: str  # a prefix; empty for the whole site

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Read a host, a wildcard domain or a URL, as people type or paste them."""
        typed = text.strip()
        try:
            url = urlsplit(typed if re.match(r"[A-Za-z]+://", typed) else f"//{typed}")
            host = _host_pattern(url.hostname or "")
            port = url.port or _DEFAULT_PORTS.get(url.scheme)
        except ValueError:
            raise ValueError(
                f"{text!a} is not a site. Write example.com, example.com:8080, *.example.com"
                " or example.com/old/"
            ) from None
        path = clean_path(url.path.removesuffix("*").encode(errors="surrogateescape"))
        return cls(host, port, "" if path == "/" else path)

    def __str__(self) -> str:
        return self.host + (f":{self.port}" if self.port else "") + self.path

    def covers(self, site: str) -> bool:
        host, _, port = site.rpartition(":")
        return self.host in _host_patterns_of(host) and (self.port is None or str(self.port) == port)


class Pin(NamedTuple):
    pattern: Pattern
    encoding: str | None  # a name in ENCODINGS, LEAVE, or None for a pin that was lately removed


def parse_choice(text: str) -> str:
    """The encoding that a user asks for, or LEAVE."""
    return LEAVE if re.sub(r"[\s_-]", "", text.lower()) in _SPELLINGS_OF_LEAVE else require_encoding(text)


def clean_path(target: bytes) -> str:
    """A request's path in printable ASCII, without its query or `;` parameters, which hold session ids."""
    if plain := _PLAIN_PATH.match(target):
        return plain[0].decode()
    return quote(re.split(rb"[?#;]", target, maxsplit=1)[0][:MAX_PATH], safe="/%:@!$&'()*+,=~[]|^")[:MAX_PATH]


def _host_pattern(host: str) -> str:
    with contextlib.suppress(ValueError):
        return f"[{ipaddress.IPv6Address(host)}]"
    name = host.removeprefix("*.").removesuffix(".").encode("idna").decode()
    if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*", name):
        raise ValueError(host)
    return f"*.{name}" if host.startswith("*.") else name


def _host_patterns_of(host: str) -> Iterator[str]:
    """The patterns that match a host, narrowest first."""
    yield host
    while host:
        yield f"*.{host}"
        host = host.partition(".")[2]


class PinSet:
    """An immutable set of pins, for look-up on every request."""

    def __init__(self, pins: Iterable[Pin] = ()) -> None:
        self._by_host: dict[str, list[Pin]] = defaultdict(list)
        for pin in sorted(pins, key=lambda pin: (-len(pin.pattern.path), pin.pattern.port is None)):
            self._by_host[pin.pattern.host].append(pin)

    def __bool__(self) -> bool:
        return bool(self._by_host)

    def on_site(self, site: str) -> Iterator[Pin]:
        """The pins that reach any of a site: the narrowest host first, then the longest path."""
        host, _, port = site.rpartition(":")
        for host_pattern in _host_patterns_of(host):
            for pin in self._by_host.get(host_pattern, ()):
                if pin.pattern.port is None or str(pin.pattern.port) == port:
                    yield pin

    def find(self, site: str, path: str) -> Pin | None:
        """The pin that rules a page or, failing that, a removed one that did."""
        matches = [pin for pin in self.on_site(site) if path.startswith(pin.pattern.path)]
        return min(matches, key=lambda pin: pin.encoding is None, default=None)
