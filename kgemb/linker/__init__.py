"""The linker: detect, resolve coreference, gather candidates, score signals, rank, and decide on NIL."""
