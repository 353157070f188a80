"""Undoes the misreadings that the search has found, choosing word by word which one applies."""

from operator import itemgetter

from unbake._mend import costs
from unbake._mend.misreadings import PART_OF_A_LINE, Misreading
from unbake._mend.page import BLOCK, WORD, Page
from unbake._mend.search import Faults
from unbake._methods.model import BIT

CUT = 2 * BIT  # the cost of a bad byte that is the start of a character which was cut off
OTHER_LANGUAGE = 4 * BIT  # the extra cost of a language that the page has not shown so far

# A word's cost and text with each misreading undone. None stands for the word as it is.
_Options = dict[Misreading | None, tuple[int, str]]
_Path = tuple[int, str, "_Path"] | None  # the last word's index and text, and the path before it


class Undoer:
    def __init__(self, page: Page, faults: Faults) -> None:
        self._page, self._faults = page, faults
        self._start_costs: dict[Misreading | None, int] = dict([(None, 0), *faults.misreadings.items()])
        self._priors = [
            0 if language in faults.languages else cost + OTHER_LANGUAGE
            for language, cost in enumerate(costs.web_priors())
        ]
        self._word_options: dict[bytes, _Options] = {}

    def mend(self, run: bytes) -> str | None:
        """The text of a run as it was written, or None if nothing in it changes.

        This is the Viterbi algorithm: the states are misreadings, and a change of state has a cost.
        """
        page = self._page
        if len(run) > BLOCK:
            return None
        pieces, text = WORD.split(run), page.decode(run)
        ruled_out = [each for each in self._faults.misreadings if not each.may_explain(text, page.encoding)]
        cheapest: dict[Misreading | None, tuple[int, _Path]] = {}  # the best path that ends in each state
        for index in range(1, len(pieces), 2):
            if not page.may_change(pieces[index]):
                continue
            previous, cheapest = cheapest, {}
            for state, (cost, written) in self._options(pieces[index]).items():
                if state in ruled_out:
                    continue
                steps = [
                    (total + self._change_cost(last, state), path) for last, (total, path) in previous.items()
                ]
                before, path = min(steps, key=itemgetter(0), default=(self._start_costs[state], None))
                cheapest[state] = (before + cost, (index, written, path))
        texts = [piece.decode() if piece.isascii() else page.decode(piece) for piece in pieces]
        _, path = min(cheapest.values(), key=itemgetter(0), default=(0, None))
        while path:
            index, texts[index], path = path
        mended = "".join(texts)
        return None if mended == text else mended

    def _options(self, word: bytes) -> _Options:
        if word not in self._word_options:
            text = self._page.decode(word)
            share = costs.priced_share(text)
            discount = costs.LOST - CUT if self._page.is_cut(word) else 0
            options: _Options = {None: (self._cost(text, share) - discount, text)}
            for misreading in self._faults.misreadings:
                written = misreading.undo_in_part(word, text, self._page, self._priors)
                if written == text:
                    options[misreading] = options[None]
                elif written is not None:
                    options[misreading] = (self._cost(misreading.innermost(written), share), written)
            self._word_options[word] = options
        return self._word_options[word]

    def _cost(self, text: str, share: float) -> int:
        return costs.cost(costs.normalized(text, share), self._priors)

    def _change_cost(self, last: Misreading | None, state: Misreading | None) -> int:
        return 0 if last == state else max(PART_OF_A_LINE, self._start_costs[state] + BIT)
