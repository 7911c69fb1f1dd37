"""scikit-learn estimators: they validate, call one function and store what it returns."""
