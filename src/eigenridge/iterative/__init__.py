"""Iterations that ridge and logistic regression share: conjugate gradients, SAG, and stopping."""
