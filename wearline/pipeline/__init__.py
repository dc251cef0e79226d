"""The stages after ingest: retrain, publish, score, predict, export and housekeeping."""
