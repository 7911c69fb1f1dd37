"""How many components do the 8 x 8 digits have? Saves a scree plot and a biplot as digits.png."""

from matplotlib import pyplot
from sklearn.datasets import load_digits

from eigenridge import PCA, plot

X = load_digits(as_frame=True).data
pca = PCA(n_components="auto").fit(X)
print(f"{pca.n_components_} components stand above the noise.")
print(f"They hold {pca.explained_variance_ratio_.sum():.0%} of the variance.")
print(f"The digit that they describe worst is row {pca.reconstruction_error(X).argmax()}.")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot.scree(pca, ax=left)
plot.biplot(pca, X, ax=right)
figure.savefig("digits.png")
