"""Reading, marking and writing real image files."""
