"""Models under audit: images in, labels out."""
