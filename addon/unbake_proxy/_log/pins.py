"""Pins: the user's own choice for a site, a wildcard domain, a path prefix or one page."""

import contextlib
import difflib
import functools
import ipaddress
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args
from urllib.parse import quote, urlsplit

from unbake._for_proxy import LEAVE as LEAVE
from unbake._for_proxy import Mode, require_encoding

BYPASS = "bypass"
MODES: tuple[str, ...] = get_args(Mode)  # each includes the one before it
_SPELLINGS_OF_LEAVE = {"leave", "leavealone", "none", "off"}
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Characters kept of a path. Servers refuse request lines from about 8,000; few real paths pass 200.
MAX_PATH = 1000
_SAFE = "/%:@!$&'()*+,=~[]|^"
_PLAIN_PATH = re.compile(rb"[\w/.%%-]{0,%d}+(?=[?#;]|\Z)" % MAX_PATH)
# Parameters that say who is asking, and not for which page.
_CREDENTIAL = re.compile(
    r"(?i)[^=]*(sess|token|secret|passw|csrf)|([^=]*[_-])?(sid|auth|(api)?key|pwd|sig(nature)?)="
)


class Pattern(NamedTuple):
    host: str  # "example.com" or "*.example.com", in ASCII and lower case
    port: int | None  # None for any
    path: str  # a prefix; empty for the whole site
    query: str | None = None  # if not None, this is one page, and `path` is all of its path

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Read a host, a wildcard domain or a URL, as people type them. A leading = means one page."""
        typed = text.strip().removeprefix("=")
        if typed.startswith("@"):
            raise ValueError(f"{text!a} is not a site. Only mitmproxy's prompt knows flows such as @focus")
        try:
            url = urlsplit(typed if re.match(r"[A-Za-z]+://", typed) else f"//{typed}")
            host = _host_pattern(url.hostname or "")
            port = url.port or _DEFAULT_PORTS.get(url.scheme)
        except ValueError:
            raise ValueError(
                f"{text!a} is not a site. Write example.com, example.com:8080, *.example.com"
                " or example.com/old/"
            ) from None
        if text.strip().startswith("="):
            path = clean_path(url.path.encode(errors="surrogateescape"))
            return cls(host, port, path or "/", clean_query(url.query))
        path = clean_path(url.path.removesuffix("*").encode(errors="surrogateescape"))
        return cls(host, port, "" if path == "/" else path)

    def __str__(self) -> str:
        place = self.host + (f":{self.port}" if self.port else "") + self.path
        if self.query is None:
            return place
        return f"={place}?{self.query}" if self.query else f"={place}"

    def covers(self, site: str) -> bool:
        host, _, port = site.rpartition(":")
        return self.host in _host_patterns_of(host) and (self.port is None or str(self.port) == port)

    def covers_page(self, path: str, query: str = "") -> bool:
        if self.query is None:
            return path.startswith(self.path)
        return path == self.path and clean_query(query) == self.query

    @property
    def breadth(self) -> tuple[object, ...]:
        """A sort key, narrowest first: by host, then path, then port. The narrowest pin on a page wins."""
        host = (self.host.startswith("*."), -len(self.host))
        return *host, self.query is None, -len(self.path), self.port is None


class Pin(NamedTuple):
    pattern: Pattern
    choice: str  # a name in ENCODINGS, LEAVE, one of MODES, or BYPASS

    @property
    def encoding(self) -> str | None:
        """A name in ENCODINGS or LEAVE; None for a mode or a bypass. A pattern can have one of each kind."""
        return None if self.choice in MODES or self.choice == BYPASS else self.choice


def parse_choice(text: str) -> str:
    """Read a choice as people type it, and return it as `Pin.choice` spells it."""
    word = re.sub(r"[\s_-]", "", text.lower())
    if word in _SPELLINGS_OF_LEAVE:
        return LEAVE
    if word in MODES or word == BYPASS:
        return word
    try:
        return require_encoding(text)
    except ValueError:
        if nearest := difflib.get_close_matches(word[:20], (*MODES, BYPASS, LEAVE), n=1, cutoff=0.75):
            raise ValueError(f"unknown choice {text[:20]!a}; did you mean {nearest[0]}?") from None
        raise


def clean_query(query: str) -> str:
    """The part of a query that tells one page from another, in printable ASCII."""
    kept = "&".join(part for part in query[:MAX_PATH].split("&") if part and not _CREDENTIAL.match(part))
    return quote(kept, safe=_SAFE + "?;", errors="surrogateescape")[:MAX_PATH]


@functools.lru_cache(maxsize=1024)
def query_checksum(query: str) -> int:
    """16 bits: enough to tell a site's pages apart, and too few to give a query away."""
    return zlib.crc32(clean_query(query).encode()) & 0xFFFF


def clean_path(target: bytes) -> str:
    """A request's path in printable ASCII, without its query or `;` parameters, which hold session ids."""
    if plain := _PLAIN_PATH.match(target):
        return plain[0].decode()
    return quote(re.split(rb"[?#;]", target, maxsplit=1)[0][:MAX_PATH], safe=_SAFE)[:MAX_PATH]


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
        for pin in sorted(pins, key=lambda pin: pin.pattern.breadth):
            self._by_host[pin.pattern.host].append(pin)
        self.on_site = functools.lru_cache(maxsize=1024)(self._on_site)

    def __bool__(self) -> bool:
        return bool(self._by_host)

    def __iter__(self) -> Iterator[Pin]:
        return (pin for pins in self._by_host.values() for pin in pins)

    def find(self, site: str, path: str, query: str = "") -> Pin | None:
        """The pin that gives a page its encoding, or LEAVE."""
        for pin in self.on_site(site):
            if pin.encoding and pin.pattern.covers_page(path, query):
                return pin
        return None

    def mode_of(self, site: str) -> str | None:
        for pin in self.on_site(site):
            if pin.choice in MODES:
                return pin.choice
        return None

    def bypasses(self, site: str) -> bool:
        """A bypass on *.bank.example holds even where www.bank.example has a pin of its own."""
        pins = self.on_site(site)
        return bool(pins) and any(pin.choice == BYPASS for pin in pins)

    def _on_site(self, site: str) -> tuple[Pin, ...]:
        """The pins that cover any page of a site, narrowest first."""
        host, _, port = site.rpartition(":")
        return tuple(
            pin
            for host_pattern in _host_patterns_of(host)
            for pin in self._by_host.get(host_pattern, ())
            if pin.pattern.port is None or str(pin.pattern.port) == port
        )


def readable_site(site: str) -> str:
    """A site or a host with its international labels in their own script."""
    return re.sub(r"(?<![\w/%-])xn--([a-z0-9-]+)", _readable_label, site)


def _readable_label(match: re.Match[str]) -> str:
    try:
        label = match[1].encode().decode("punycode")
    except ValueError:
        return match[0]
    return label if label.isprintable() and not label.isascii() else match[0]
