"""What a run measures, saves and shows."""
