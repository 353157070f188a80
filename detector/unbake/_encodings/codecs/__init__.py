"""The codecs behind `_decoders`, by family. https://encoding.spec.whatwg.org/ defines those of the web."""
