"""Find out whether a classifier was trained on your images."""
