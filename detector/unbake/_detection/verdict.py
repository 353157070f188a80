"""What the bytes say, before a declaration is held against it."""

from typing import NamedTuple

from unbake._methods.engine import RawAnswer
from unbake._methods.model import BIT

CERTAIN = 200 * BIT


class Verdict(NamedTuple):
    encoding: str | None
    method: str
    lead: int  # the cost of its being something that is not among the answers
    answers: tuple[RawAnswer, ...] = ()  # where candidates were ranked: its own first
    settled: bool = False  # more of the body could not change it
