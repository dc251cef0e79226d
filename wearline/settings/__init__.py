"""`wearline.toml`, one module a topic. Nothing here imports a numerical library."""
