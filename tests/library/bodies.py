"""Bodies for property tests: real text, damaged, among the pieces of markup that the scanners look for."""

from hypothesis import strategies as st

import unbake  # noqa: F401 (registers the codecs that Python lacks)
from library.texts import LEGACY, SENTENCES

_PIECES = (
    b"<script>|</script>|<!--|-->|<style>|</STYLE>|<p title='|'>|<b>|<template>|<![CDATA[|</|<|>|"
    b"<meta |charset=|<meta charset=koi8-r>|<?xml |encoding|@charset|"
    b"&mu;|&nbsp;|~{|~}|\x1b$B|\x1b(B|\x1b$)C|\x0e|\0| |\n|and the "
).split(b"|")

texts = st.sampled_from(
    [SENTENCES[language].encode(encoding) for language, encoding in LEGACY]
    + [text.encode() for text in SENTENCES.values()]
)
_cut_texts = st.builds(
    lambda text, at, size: text[at : at + size], texts, st.integers(0, 40), st.integers(1, 90)
)
_runs = st.builds(bytes.__mul__, st.binary(min_size=1, max_size=3), st.integers(1, 300))
bodies = st.lists(
    st.one_of(
        texts, _cut_texts, _runs, st.binary(max_size=40), st.sampled_from(_PIECES), st.sampled_from(_PIECES)
    ),
    max_size=12,
).map(b"".join)
