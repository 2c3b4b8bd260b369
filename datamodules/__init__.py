"""Image sources, the shadow and clean halves, injection of Marks, and batches."""
