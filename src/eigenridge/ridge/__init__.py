"""Ridge regression: the public function, the choice of solver, and one module per solver."""
