"""Choosing the number of components from the spectrum."""

import numpy as np
from scipy.special import gammaln

from ..linalg import EPS, Array


def minka_rank(variances: Array, n_samples: float) -> int:
    """The rank with the greatest evidence under probabilistic PCA.

    This is the Laplace approximation of Minka, "Automatic choice of dimensionality for PCA"
    (2000), equation 30, with the sums shared between ranks. `variances` descend and are positive.
    """
    p = len(variances)
    if p == 1:
        return 1
    spectrum = variances / variances[0]
    ranks = np.arange(1, p)
    noise = np.cumsum(spectrum[::-1])[-2::-1] / (p - ranks)
    logs = np.log(spectrum)

    def log_gaps(larger: Array | float, smaller: Array | float) -> Array:
        return np.log(np.maximum(larger - smaller, EPS * larger))

    # The Hessian's determinant has a factor for each pair i < j of which i is kept.
    curvature = np.empty(p - 1)
    shared = 0.0
    for i in range(p - 1):
        earlier, kept = spectrum[:i], spectrum[: i + 1]
        shared += log_gaps(spectrum[i], spectrum[i + 1 :]).sum()
        shared += (log_gaps(earlier, spectrum[i]) - logs[:i] - logs[i]).sum()
        with_noise = log_gaps(kept, noise[i]) - logs[: i + 1] - np.log(noise[i])
        curvature[i] = shared + (p - 1 - i) * with_noise.sum()

    angles = p * ranks - ranks * (ranks + 1) / 2
    halves = (p - ranks + 1) / 2
    prior = np.cumsum(gammaln(halves) - halves * np.log(np.pi) - np.log(2))
    likelihood = -n_samples / 2 * (np.cumsum(logs)[:-1] + (p - ranks) * np.log(noise))
    volume = (angles + ranks) / 2 * np.log(2 * np.pi / n_samples)
    return int(np.argmax(prior + likelihood + volume - curvature / 2)) + 1


def threshold_rank(values: Array, shape: tuple[float, int]) -> int:
    """How many singular values exceed the optimal hard threshold for noise of unknown size.

    This is Gavish and Donoho, "The optimal hard threshold for singular values is 4/sqrt(3)"
    (2014), equations 11 and 26. `values` are all those of a matrix of this shape.
    """
    beta = min(shape) / max(shape)
    known_noise = 2 * (beta + 1) + 8 * beta / (beta + 1 + np.sqrt(beta**2 + 14 * beta + 1))
    threshold = np.sqrt(known_noise / _marchenko_pastur_median(beta)) * np.median(values)
    return int(np.count_nonzero(values > threshold))


def _marchenko_pastur_median(beta: float) -> float:
    # In the angle, with x = 1 + beta - 2 sqrt(beta) cos(angle), the density is smooth.
    edges = np.linspace(0, np.pi, 4001)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sin(middles) ** 2 / (1 + beta - 2 * np.sqrt(beta) * np.cos(middles)))
    return float(1 + beta - 2 * np.sqrt(beta) * np.cos(np.interp(mass[-1] / 2, mass, edges[1:])))
