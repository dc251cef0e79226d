"""Side-by-side measurements. Each module is run as `python -m benchmarks.NAME` and rewrites its tables in docs/."""
