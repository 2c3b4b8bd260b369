"""Measurements of speed and of detection. They run from a checkout."""
