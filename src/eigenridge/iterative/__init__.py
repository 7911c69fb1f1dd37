"""What ridge and logistic regression share: a smooth objective, SAG, and stopping."""
