"""The codecs behind `decoders`. https://encoding.spec.whatwg.org/ defines those of the web."""
