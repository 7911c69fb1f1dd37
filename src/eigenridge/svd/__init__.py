"""Leading singular values and vectors: the choice of solver, one module per solver, and PCA."""
