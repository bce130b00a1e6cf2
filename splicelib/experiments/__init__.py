"""One function for each kind of record. Each takes (settings, data root, store)."""
