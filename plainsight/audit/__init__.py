"""The query plan, the exact test and the evidence."""
