"""Choose alpha for the diabetes data and read the result. Saves the plots as alpha.png."""

from matplotlib import pyplot
from sklearn.datasets import load_diabetes

from eigenridge import Ridge, RidgeCV, plot, ridge_path

X, y = load_diabetes(return_X_y=True, as_frame=True)
search = RidgeCV(standardize=True).fit(X, y)
print(f"Of {len(search.alphas_)} alphas, leave-one-out prefers {search.alpha_:.3g}.\n")

model = Ridge(search.alpha_, standardize=True, store_covariance=True).fit(X, y)
print(model.summary(X, y))
(prediction,), (deviation,) = model.predict(X[:1], return_std=True)
print(f"\nFor the first patient: {prediction:.0f}, give or take {deviation:.0f}.")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plot.ridge_trace(ridge_path(X, y, standardize=True), ax=left)
plot.cv_curve(search, ax=right)
figure.savefig("alpha.png")
