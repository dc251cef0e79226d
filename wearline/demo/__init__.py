"""A simulated pump plant, for `wearline demo`."""
