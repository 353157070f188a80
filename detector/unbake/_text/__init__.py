"""From a body to its text: decoding, mending and rewriting a declaration."""
