"""The worker: warm processes that run the flows when files arrive, when a schedule is due, or when a command asks."""
