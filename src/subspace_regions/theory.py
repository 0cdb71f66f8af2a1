"""The objects and formulas of the paper's sections 4 and 8, as functions of the truth."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .checks import Array

#: A singular value below this share of the largest is rounding error, and adds nothing to the rank.
NEGLIGIBLE = 1e-13


def paper_spectrum(rank: int) -> Array:
    """Return the singular values of the paper's experiments (section 6).

    Returns:
        The array 2^r, …, 4, 2.

    Raises:
        ValueError: If `rank` is below 1.

    >>> import subspace_regions as sr
    >>> sr.theory.paper_spectrum(3)
    array([8., 4., 2.])
    """
    return 2.0 ** np.arange(checks.integer("rank", rank, 1), 0, -1)


def spectrum(singular_values: ArrayLike, m1: int, m2: int) -> Array:
    """Check singular values for an m1 × m2 matrix.

    Returns:
        The values, largest first.

    Raises:
        ValueError: If a value is not positive, or there are more than min(m1, m2).

    >>> import subspace_regions as sr
    >>> sr.theory.spectrum([2, 5], m1=4, m2=3)
    array([5., 2.])
    """
    values = checks.numbers("singular_values", np.atleast_1d(singular_values), 1)
    if values.min() <= 0:
        raise ValueError(f"singular_values must be positive, not {values.tolist()}")
    if len(values) > min(checks.integer("m1", m1, 1), checks.integer("m2", m2, 1)):
        raise ValueError(f"a {m1} × {m2} matrix cannot have {len(values)} singular_values")
    return np.sort(values)[::-1]


def dilation(A: ArrayLike) -> Array:
    """Return the symmetric matrix [[0, A], [Aᵀ, 0]] of section 4.

    Returns:
        A matrix of side m1 + m2. Its nonzero eigenvalues are A's singular values, with both signs.

    Raises:
        ValueError: If A is not a finite matrix.

    >>> import subspace_regions as sr
    >>> sr.theory.dilation([[3, 4]])
    array([[0., 3., 4.],
           [3., 0., 0.],
           [4., 0., 0.]])
    """
    A = checks.numbers("A", A, 2)
    m1, m2 = A.shape
    return np.block([[np.zeros((m1, m1)), A], [A.T, np.zeros((m2, m2))]])


def _eigenpairs(M: ArrayLike, rank: int) -> tuple[Array, Array]:
    """Return the eigenvalues ±λ_k of the dilation of M, and its eigenvectors θ_±k."""
    left, values, right = np.linalg.svd(checks.numbers("M", M, 2), full_matrices=False)
    rank = checks.integer("rank", rank, 1, int(np.sum(values > NEGLIGIBLE * values[0])))
    U, V = left[:, :rank], right[:rank].T
    return np.r_[values[:rank], -values[:rank]], np.block([[U, U], [V, -V]]) / np.sqrt(2)


def projector(M: ArrayLike, rank: int) -> Array:
    """Return the projector of section 4.1, for M's leading singular vectors.

    Returns:
        The matrix diag(UUᵀ, VVᵀ), which projects on the leading eigenvectors of `dilation(M)`.

    Raises:
        ValueError: If M is not a finite matrix, or `rank` is not between 1 and the rank of M.

    >>> import subspace_regions as sr
    >>> sr.theory.projector([[3, 4]], rank=1).diagonal().round(2)
    array([1.  , 0.36, 0.64])
    """
    _, vectors = _eigenpairs(M, rank)
    return vectors @ vectors.T


def inverse_power(M: ArrayLike, rank: int, power: int) -> Array:
    """Return a factor of the series (8.1).

    Returns:
        The given power of C, the inverse of `dilation(M)` on its leading eigenvectors.
        Power zero gives the identity less `projector(M, rank)`.

    Raises:
        ValueError: If M is not a finite matrix, or `rank` is not between 1 and the rank of M.

    >>> import subspace_regions as sr
    >>> sr.theory.inverse_power([[2]], rank=1, power=2).diagonal().round(2)
    array([0.25, 0.25])
    """
    values, vectors = _eigenpairs(M, rank)
    weighted = vectors / values ** checks.integer("power", power, 0) @ vectors.T
    return weighted if power else np.eye(len(vectors)) - weighted


def series_terms(M: ArrayLike, Z: ArrayLike, rank: int, order: int) -> Iterator[Array]:
    """Yield the terms of (8.1), for the perturbation E = `dilation(Z)`.

    Their sum tends to `projector(M + Z, rank)` less `projector(M, rank)` when λ_r > 4‖Z‖.
    Products that share a length and a total power are summed as they grow, so the cost is cubic
    in `order` although S_k has (2k choose k) summands.

    Returns:
        S_1, …, S_order, each of shape (m1 + m2, m1 + m2).

    Raises:
        ValueError: If Z has another shape than M, `order` is below 1, or `rank` exceeds the rank of
            M.

    >>> import subspace_regions as sr
    >>> first, second = sr.theory.series_terms([[1, 0]], [[0, 0.1]], rank=1, order=2)
    >>> print(f"{first[1, 2]:.2f} {second[2, 2]:.2f}")
    0.10 0.01
    """
    if np.shape(Z) != np.shape(M):
        raise ValueError(f"Z must have M's shape {np.shape(M)}, not {np.shape(Z)}")
    E = dilation(Z)
    powers = range(checks.integer("order", order, 1) + 1)
    factors = [(-1 if power else 1) * inverse_power(M, rank, power) for power in powers]
    # After step k, item s sums the products with k factors E whose powers of C add up to s.
    by_power = factors
    for k in powers[1:]:
        extended = [product @ E for product in by_power]
        by_power = [np.sum(np.matmul(extended[: s + 1], factors[s::-1]), axis=0) for s in powers]
        yield -by_power[k]


def linear_term(U: Array, singular_values: Array, V: Array, Z: Array) -> Array:
    """Return the two blocks of P⊥ E C, where U and V are the true singular vectors.

    Returns:
        The blocks, stacked to shape (m1 + m2, r). Twice its squared norm is ‖L(E)‖² of Lemma 4.

    >>> import subspace_regions as sr
    >>> import numpy as np
    >>> U = V = np.array([[1.0], [0.0]])
    >>> Z = np.array([[0.0, 0.2], [0.4, 0.0]])
    >>> sr.theory.linear_term(U, np.array([2.0]), V, Z).ravel()
    array([0. , 0.2, 0. , 0.1])
    """
    left, right = Z @ V, Z.T @ U
    return np.vstack([left - U @ (U.T @ left), right - V @ (V.T @ right)]) / singular_values


def _scales(m1: int, m2: int, values: ArrayLike, sigma: float, n: int) -> tuple[int, Array]:
    """Return m⋆ and the weights σ²/(n λ_k²)."""
    values = spectrum(values, m1, m2)
    weights = (checks.positive("sigma", sigma) / values) ** 2 / checks.integer("n", n, 1)
    return m1 + m2 - 2 * len(values), weights


def expected_loss(m1: int, m2: int, singular_values: ArrayLike, sigma: float, n: int) -> float:
    """Return the leading term of the mean loss in Theorem 7 and (4.2).

    Returns:
        2 m⋆ σ² ‖Λ⁻¹‖² / n, where m⋆ = m1 + m2 − 2r and the norm is Frobenius's.

    Raises:
        ValueError: If a size, `sigma` or a singular value is not positive, or there are too many
            values.

    >>> import subspace_regions as sr
    >>> round(sr.theory.expected_loss(100, 100, [16, 8, 4, 2], sigma=0.1, n=2000), 7)
    0.0006375
    """
    m_star, weights = _scales(m1, m2, singular_values, sigma, n)
    return float(2 * m_star * weights.sum())


def loss_deviation(m1: int, m2: int, singular_values: ArrayLike, sigma: float, n: int) -> float:
    """Return the standard deviation of the loss around `expected_loss`, in Theorem 9.

    Returns:
        √8 σ² ‖Λ⁻²‖ √m⋆ / n, where the norm is Frobenius's.

    Raises:
        ValueError: If a size, `sigma` or a singular value is not positive, or there are too many
            values.

    >>> import subspace_regions as sr
    >>> round(sr.theory.loss_deviation(10, 10, [2], sigma=1, n=100), 4)
    0.03
    """
    m_star, weights = _scales(m1, m2, singular_values, sigma, n)
    return float(np.sqrt(8 * m_star) * np.linalg.norm(weights))


def lemma19_draws(
    m1: int, m2: int, singular_values: ArrayLike, sigma: float, n: int, size: int, seed: int = 0
) -> Array:
    """Draw ‖P⊥ E₁ C‖² from its exact law in Lemma 19, which needs no matrix.

    Returns:
        An array of `size` independent draws. Their mean is half of `expected_loss`.

    Raises:
        ValueError: If a size, `sigma` or a singular value is not positive, or there are too many
            values.

    >>> import subspace_regions as sr
    >>> draws = sr.theory.lemma19_draws(10, 10, [2], sigma=1, n=100, size=100_000)
    >>> print(f"{draws.mean():.3f}")
    0.045
    """
    m_star, weights = _scales(m1, m2, singular_values, sigma, n)
    rng = np.random.default_rng(seed)
    return rng.chisquare(n, size) / n * (rng.chisquare(m_star, (size, len(weights))) @ weights)
