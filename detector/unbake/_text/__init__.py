"""From a body, a file or a stream to its text, and from text to UTF-8 that is declared so."""
