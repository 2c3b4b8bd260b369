"""How often true owners are found, and innocent models accused."""
