"""A workspace, its stored readings, the sheets that users keep, and the labels and lives that follow from them."""
