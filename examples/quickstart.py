"""PCA on the 8 x 8 digits with a scree table, and ridge regression on the diabetes data."""

from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import train_test_split

from eigenridge import PCA, Ridge

pca = PCA(n_components=32).fit(load_digits().data)
ratios = pca.explained_variance_ratio_
print("component  singular value  variance  cumulative")
for i in [*range(10), 31]:
    print(
        f"{i + 1:9}{pca.singular_values_[i]:16.4f}{ratios[i]:10.2%}{ratios[: i + 1].sum():12.2%}"
        f"  {'#' * round(200 * ratios[i])}"
    )

X, y = load_diabetes(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
ridge = Ridge(alpha=0.1).fit(X_train, y_train)
print(f"\nRidge on diabetes: R^2 = {ridge.score(X_test, y_test):.3f} on held-out rows")
