"""The limits and margins of a ranking. Both engines are given the same ones.

`python -m training.fit` fits those that it lists; the rest were chosen with `python -m benchmarks.accuracy`.
Costs are in eighths of a bit.
"""

from typing import NamedTuple

from unbake._methods.model import BIT


class Tuning(NamedTuple):
    # Survey
    control_window: int = 1024  # bytes: binary and UTF-16 show their controls at once
    census_bytes: int = 1024  # non-ASCII bytes checked as UTF-8: past a title and a menu
    census_errors: int = 32  # this many more errors than characters end that check
    # Evidence
    sample_bytes: int = 96  # non-ASCII bytes: more changes no answer
    markup_bytes: int = 48  # of those, from tags, scripts and comments, which may be pasted in
    look_ahead_words: int = 8  # further words, for bytes on which look-alike encodings differ
    look_ahead_gap: int = 11 * BIT  # a look-alike this much rarer is not worth reading the body for
    # Each sampled word charges its byte values. A value whose credit is used up brings no further words.
    byte_credit: int = 12
    text_charge: int = 3  # for a new word in the text
    markup_charge: int = 2  # for a new word in markup
    repeat_charge: int = 1  # for a word that is already in the sample
    markup_quarters: int = 3  # the weight of a word in markup, of 4
    context_words: int = 8  # ASCII words
    context_bytes: int = 48  # with this many non-ASCII bytes in the sample, they are not needed
    # Finalists
    pair_margin: int = 70  # pair costs ignore the language, so a finalist may be this far behind,
    pair_margin_per_pair: int = 10  # plus this much for each pair
    noise_margin: int = 12 * BIT  # if nothing fits, encodings this close to the likeliest are read
    safe_margin: int = 40 * BIT  # more than one odd word can win back
    # Words
    repeat_cost: int = 4 * BIT  # the most for a character that came before beside the same neighbour
    repeat_word_cost: int = 6 * BIT  # the most for a run of letters that came before
    familiar_discount: int = 7 * BIT  # off a symbol that came before beside another neighbour
    loan_cost: int = 9 * BIT  # one word in 20 is foreign, from one of some 25 languages
    common_word_cost: int = 16 * BIT  # a word this common in one language is a loan in the others
    english_cost: int = 5 * BIT  # English beside another language is commoner still
    context_limit: int = 116  # the most that ASCII words can count against a language
    context_word_limit: int = 2 * BIT  # and the most that they add to each of its words
    paste_cost: int = 13 * BIT  # a word of UTF-8 that was pasted into a legacy page,
    paste_cost_per_byte: int = 2 * BIT  # for each of its non-ASCII bytes
    noise_edge_cost: int = 7 * BIT  # where a word starts and ends, in text that fits no candidate
    noise_high_cost: int = 8 * BIT  # a non-ASCII byte in it
    noise_repeat_cost: int = 4 * BIT  # the same after the same byte as before
    noise_ascii_cost: int = 6 * BIT
    noise_word_cost: int = 12 * BIT  # one damaged word costs at most this over noise,
    noise_again_cost: int = 6 * BIT  # and a further one this
    damage_cost: int = 8 * BIT  # more, if it has a control or an illegal sequence
    utf8_discount: int = 2 * BIT  # less, for each byte, if it is sound UTF-8: the top bits are given
    noise_prior: int = 12 * BIT
    # Misfit: see `word_costs.misfit`
    misfit_slack: int = 5 * BIT  # a rare word of the language may cost this much over its letters
    misfit_symbol_cost: int = 8 * BIT  # and this much for each digit or symbol
    misfit_word_limit: int = 8 * BIT  # the most that one word adds
    misfit_credit: int = 1  # off for each non-ASCII character of a plausible word: long texts have more names
    # Language
    switch_cost: int = 6 * BIT  # a word of another language,
    switch_cost_per_letter: int = 1 * BIT  # growing with its length, so that most of the text wins
    visible_bytes: int = 2048  # of text that the words are drawn from: well past a menu


TUNING = Tuning()
