"""Marks, keys and patterns. Nothing here knows of Lightning."""
