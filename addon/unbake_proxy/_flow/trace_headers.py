"""The Unbake-* headers, which tell a client what the proxy changed and what it found."""

from unbake._for_proxy import Exchange, Plan


def to_add(exchange: Exchange, plan: Plan, *, with_decision: bool) -> list[tuple[bytes, bytes]]:
    """The old value of each header that the plan changes, or b"" for none, and perhaps Unbake-Decision."""
    original = exchange.response_headers
    added = [(b"Unbake-Original-" + name, original.get(name.lower(), b"")) for name, _ in plan.headers]
    if with_decision and exchange.has_text:
        added.append((b"Unbake-Decision", _decision(plan)))
    # A saved flow may have them from an earlier run, and those hold the server's values.
    return [field for field in added if field[0].lower() not in original]


def _decision(plan: Plan) -> bytes:
    """An RFC 9651 dictionary. Every string comes from a table of ours, so none needs escaping."""
    found = plan.detection
    is_detected = found and plan.encoding and plan.action != "pinned"
    members = {
        "encoding": plan.encoding and f'"{plan.encoding}"',
        "confidence": found and is_detected and f"{found.confidence:.3f}",
        "language": (language := plan.language) and f'"{language}"',
        "declared": plan.declared and f'"{plan.declared}"',
        "action": f'"{plan.action}"',
        "flag": plan.flag and f'"{plan.flag}"',
    }
    return ", ".join(f"{name}={value}" for name, value in members.items() if value).encode()
