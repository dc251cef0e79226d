"""All conversions of what store formats 1 and 2 hold. Each applies on reading; no earlier object is rewritten."""
