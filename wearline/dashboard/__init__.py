"""The operations dashboard and its JSON API. It reads the store, so it works while Prefect is down."""
