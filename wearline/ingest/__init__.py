"""From the inbox to stored readings: plan, extract, validate, commit."""
