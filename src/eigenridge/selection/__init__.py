"""Many models from one factorisation: paths, and cross-validation."""
