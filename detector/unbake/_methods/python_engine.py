"""The Python reference behind the kernel's interface."""

from dataclasses import dataclass

from unbake._methods import coding_scheme, composite, word_costs
from unbake._methods.language import best_language
from unbake._methods.model import UTF8, Model
from unbake._methods.survey import Survey, survey
from unbake._methods.tuning import Tuning
from unbake._web import markup


@dataclass(frozen=True)
class ReferenceEngine:
    model: Model
    tuning: Tuning

    def survey(self, body: bytes, /) -> Survey:
        return survey(self.tuning, body)

    def rank(self, body: bytes, hints: bytes, utf8: int, /) -> composite.Ranking:
        return composite.rank(self.model, self.tuning, body, memoryview(hints).cast("h"), utf8)

    def misfit(self, sample: bytes, encoding: int, language: int, letter_cost: int, /) -> int:
        words = (
            coding_scheme.characters(self.model, encoding, word, cut=True) for word in sample.split(b" ")
        )
        texts = [word[: word_costs.MAX_WORD] for word in words]
        return word_costs.misfit(self.model, self.tuning, texts, language, letter_cost)

    def language(self, text: bytes, hints: bytes, encoding: int, /) -> int:
        return best_language(self.model, self.tuning, text, memoryview(hints).cast("h"), encoding)

    def visible_bytes(self, body: bytes, /) -> bytes:
        return markup.visible_bytes(body, self.tuning.visible_bytes)

    with_blank_comments = staticmethod(markup.with_blank_comments)
    has_forms_or_frames = staticmethod(markup.has_forms_or_frames)

    def text_costs(self, words: bytes, /) -> tuple[list[int], int]:
        texts = [
            coding_scheme.characters(self.model, UTF8, word, cut=False)[: word_costs.MAX_WORD]
            for word in words.split(b" ")
            if word
        ]
        length = sum(word_costs.text_length(self.model, word) for word in texts)
        return word_costs.text_costs(self.model, self.tuning, texts), length
