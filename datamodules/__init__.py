"""Sources of images, the shadow and clean halves, injection of Marks, and batches."""
