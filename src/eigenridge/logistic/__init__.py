"""Logistic regression with an L2 penalty, binary and multinomial."""
