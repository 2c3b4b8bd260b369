"""What a run measures and writes: metrics, checkpoints, the Mark, pictures and predictions."""
