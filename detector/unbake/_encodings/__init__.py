"""The encodings: their table, labels, decoders and repertoires."""
