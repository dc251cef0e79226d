"""Tables in the store: immutable Parquet segments, made visible by one conditional write of their head."""
