"""Classifier networks by name."""
