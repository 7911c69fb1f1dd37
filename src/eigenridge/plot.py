"""Plots of fitted models and paths. They need matplotlib: install the extra ``plot``.

Each function draws on `ax`, or on a new figure, and returns the Axes.
"""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.optimize import isotonic_regression

from .design.parameters import as_count
from .estimators.base import Estimator
from .estimators.components import ComponentModel
from .estimators.projection import Projection
from .estimators.search import SearchModel
from .linalg import Array
from .selection.path import RidgePath

__all__ = ["biplot", "cv_curve", "ridge_trace", "scree"]

# Names are data: neither mathtext nor TeX may read them.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": "small"}
MOST_MARKERS = 40
MOST_POINTS = 5000


def scree(pca: Projection, *, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, and their running total."""
    _check_fitted(pca, "pca", Projection, "a fitted PCA, IncrementalPCA or TruncatedSVD")
    ratios, ax = np.asarray(pca.explained_variance_ratio_), _axes(ax)
    numbers, few = np.arange(1, len(ratios) + 1), len(ratios) <= MOST_MARKERS
    ax.bar(numbers, ratios, 0.8 if few else 1, label="each")
    ax.plot(numbers, ratios.cumsum(), "C1", marker="." if few else None, label="cumulative")
    ax.set(xlabel="component", ylabel="share of variance", ylim=(0, None))
    if few:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:  # The first few matter most.
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center right")
    return ax


def biplot(
    pca: ComponentModel,
    X: Any,
    *,
    components: tuple[int, int] = (0, 1),
    n_labels: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """The scores of X on two components, with arrows for the `n_labels` largest loadings.

    All arrows are stretched by one factor. Over 5000 rows are drawn as a density.
    """
    _check_fitted(pca, "pca", ComponentModel, "a fitted PCA or IncrementalPCA")
    if pca.n_components_ < 2 or len(components) != 2:
        raise ValueError(
            f"A biplot needs two components, but pca has {pca.n_components_} and components is "
            f"{components!r}. Fit at least two, and pass a pair."
        )
    pair = [as_count(j, "components", 0, pca.n_components_ - 1) for j in components]
    scores, loadings = np.asarray(pca._scores_on(X, pair)), pca.loadings_[:, pair]
    shown, ax = _largest(np.hypot(*loadings.T), n_labels), _axes(ax)
    if len(scores) > MOST_POINTS:
        pale = LinearSegmentedColormap.from_list("pale", ["#deebf7", "#6baed6"])
        ax.hexbin(*scores.T, gridsize=70, bins="log", cmap=pale, linewidths=0)
    else:
        size = np.clip(3000 / len(scores), 4, 25)
        ax.scatter(scores[:, 0], scores[:, 1], s=size, alpha=0.5, linewidths=0)
    reach = np.quantile(np.abs(scores), 0.99, axis=0)
    longest = np.max(np.abs(loadings) / np.where(reach > 0, reach, np.inf))
    tips = loadings[shown] * (0.9 / longest if longest else 1)
    ax.quiver(
        *np.zeros(tips.T.shape), *tips.T, angles="xy", scale_units="xy", scale=1, color="C3",
        width=0.003,
    )  # fmt: skip
    ax.update_datalim(tips * 1.1)
    ax.autoscale_view()
    names = pca._names()[shown]
    _make_room(ax, names, tips[:, 0], np.where(tips[:, 0] >= 0, 1, -1))
    for side in tips[:, 0] >= 0, tips[:, 0] < 0:
        _label(ax, names[side], tips[side], ["darkred"] * len(tips))
    titles = (f"PC{j + 1} ({pca.explained_variance_ratio_[j]:.1%})" for j in pair)
    ax.set(**dict(zip(("xlabel", "ylabel"), titles, strict=True)))
    return ax


def ridge_trace(
    path: RidgePath, *, target: int = 0, n_labels: int = 10, ax: Axes | None = None
) -> Axes:
    """The coefficients of one target against alpha, with the `n_labels` largest named."""
    if not isinstance(path, RidgePath):
        raise TypeError(f"path is a {type(path).__name__}; pass what ridge_path returns.")
    order = np.argsort(path.alphas)
    alphas, coefs = path.alphas[order], path.coefs.reshape(len(order), -1, path.coefs.shape[-1])
    coefs = coefs[order, as_count(target, "target", 0, coefs.shape[1] - 1)].T
    shown, ax = _largest(np.abs(coefs).max(axis=1), n_labels), _axes(ax)
    _alpha_axis(ax, alphas)
    others = [np.c_[alphas, trace] for trace in np.delete(coefs, shown, axis=0)]
    ax.add_collection(LineCollection(others, colors="0.75", linewidths=0.4))
    colours = [ax.plot(alphas, trace)[0].get_color() for trace in coefs[shown]]
    ax.axhline(0, color="0.4", linewidth=0.6)
    ax.set_ylabel("coefficient")
    names = [f"x{j}" for j in shown] if path.feature_names is None else path.feature_names[shown]
    # The names go on the left, where the traces lie furthest apart.
    _make_room(ax, names, np.full(len(shown), alphas[0]), np.full(len(shown), -1))
    ax.set_xticks([tick for tick in ax.get_xticks() if alphas[0] <= tick <= alphas[-1]] or alphas)
    _label(ax, names, np.c_[np.full(len(shown), alphas[0]), coefs[shown, 0]], colours, side=-1)
    return ax


def cv_curve(model: SearchModel, *, target: int | None = None, ax: Axes | None = None) -> Axes:
    """The cross-validated score of each alpha or number of components, with its standard error.

    With ``alpha_per_target=True``, `target` picks one; by default the targets are averaged.
    """
    _check_fitted(model, "model", SearchModel, "a fitted RidgeCV, KernelRidgeCV, PCRCV or the like")
    by_alpha = hasattr(model, "alphas_")
    grid = model.alphas_ if by_alpha else model.component_counts_
    scores, errors = (A.reshape(len(grid), -1) for A in (model.cv_scores_, model.cv_scores_se_))
    best = np.atleast_1d(model.alpha_ if by_alpha else model.n_components_)
    if target is not None:
        column = [as_count(target, "target", 0, len(best) - 1)]
        scores, errors, best = scores[:, column], errors[:, column], best[column]
    order, ax = np.argsort(grid), _axes(ax)
    grid, scores, errors = grid[order], scores[order].mean(axis=1), errors[order].mean(axis=1)
    if by_alpha:
        _alpha_axis(ax, grid)
    else:
        ax.set_xlabel("components")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.plot(grid, scores, marker="." if len(grid) <= 100 else None, label="mean")
    ax.fill_between(grid, scores - errors, scores + errors, alpha=0.2, label="± standard error")
    which, chosen = "best" if len(best) == 1 else "median best", float(np.median(best))
    ax.axvline(chosen, color="C1", linestyle="--", label=f"{which}: {chosen:.3g}")
    ax.set_ylabel("cross-validated score")
    ax.legend()
    return ax


def _check_fitted(model: Any, name: str, kind: type[Estimator], remedy: str) -> None:
    if not isinstance(model, kind):
        raise TypeError(f"{name} is a {type(model).__name__}; pass {remedy} from eigenridge.")
    model._check_fitted()


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _largest(sizes: Array, count: int) -> Array:
    return np.argsort(-sizes, kind="stable")[: as_count(count, "n_labels", 0)]


def _alpha_axis(ax: Axes, alphas: Array) -> None:
    ax.set_xlabel("alpha")
    if alphas.all():
        ax.set_xscale("log")
    elif alphas.any():
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())


def _make_room(ax: Axes, names: Any, places: Array, sides: Array) -> None:
    """Widen the x axis until each name fits to that side of its place."""
    scale, points = ax.xaxis.get_transform(), ax.bbox.width * 72 / ax.figure.dpi
    shares = np.minimum(0.04 + np.array([5.2 * len(str(name)) for name in names]) / points, 0.42)
    low, high = scale.transform(np.array(ax.get_xlim()))
    for _ in range(20):  # Widening shrinks what was allowed for, by a constant factor.
        ends = scale.transform(places) + sides * shares * (high - low)
        low, high = ends.min(initial=low), ends.max(initial=high)
    ax.set_xlim(*scale.inverted().transform(np.array([low, high])))


def _label(ax: Axes, names: Any, points: Array, colours: list[Any], side: int = 0) -> None:
    """Name each point from its left or right, moving names up and down until none overlap."""
    if not len(points):
        return
    ax.get_ylim()  # Asking for the limits settles them.
    spots = (ax.transScale + ax.transLimits).transform(points)
    side = side or (1 if points[0, 0] >= 0 else -1)
    order = np.argsort(spots[:, 1])
    line = min(11 / (ax.bbox.height * 72 / ax.figure.dpi), 0.94 / len(order))
    steps = line * np.arange(len(order))
    heights = (
        np.clip(isotonic_regression(spots[order, 1] - steps).x, 0.03, 0.97 - steps[-1]) + steps
    )
    for j, height in zip(order, heights, strict=True):
        leader = {"arrowstyle": "-", "color": colours[j], "linewidth": 0.4, "shrinkB": 0}
        ax.annotate(
            str(names[j]), points[j], (spots[j, 0] + 0.025 * side, height),
            textcoords="axes fraction", ha="left" if side > 0 else "right", va="center",
            color=colours[j], arrowprops=leader | {"relpos": (side < 0, 0.5)}, **LITERAL,
        )  # fmt: skip
