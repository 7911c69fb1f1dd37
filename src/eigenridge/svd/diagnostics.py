"""What `PCA.summary` returns."""

from dataclasses import dataclass

from ..linalg import Array
from ..tables import Table, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class PCASummary(Tabular):
    """The importance of each component, and the loadings. It prints as tables.

    Attributes
    ----------
    standard_deviation, variance_ratio, cumulative_ratio : ndarray of shape (n_components,)
    loadings : ndarray of shape (n_features, n_components)
        The table shows those of the first five components.
    feature_names : ndarray of shape (n_features,)
    """

    standard_deviation: Array
    variance_ratio: Array
    cumulative_ratio: Array
    loadings: Array
    feature_names: Array

    def _tables(self) -> list[Table]:
        names = [f"PC{j + 1}" for j in range(len(self.variance_ratio))]
        importance = {
            "std dev": self.standard_deviation,
            "share of variance": self.variance_ratio,
            "cumulative": self.cumulative_ratio,
        }
        loadings = dict(zip(names[:5], self.loadings.T, strict=False))
        return [
            Table("Components", names, importance, {}),
            Table("Loadings", list(self.feature_names), loadings, {}),
        ]
