"""A region, whatever rule chose its radii."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..geometry import orthonormal, side_distance2


@dataclass(frozen=True, eq=False)
class Region:
    """The pairs of subspaces whose dist² (2.3) from the estimate lies in [lower, upper].

    For a Hermitian fit V is U, so dist² is twice ‖ÛÛ* − UU*‖².

    Attributes:
        U: The centre's left subspace.
        V: The centre's right subspace.
        hermitian: Whether V is U.
        level: The confidence level.
        lower: The lower bound on dist²; zero for a ball.
        upper: The upper bound on dist². For the whole space it is the largest distance there is.
        is_whole_space: Whether the data rule out no subspace at this level.
    """

    U: Array = field(repr=False)
    V: Array = field(repr=False)
    hermitian: bool = field(repr=False)
    level: float
    lower: float
    upper: float
    is_whole_space: bool = False

    def distance2(self, U: ArrayLike, V: ArrayLike | None = None) -> float:
        """Return dist² from the centre to the spans of U and V. Omit V if it is Hermitian."""
        if V is None:
            if not self.hermitian:
                raise ValueError("V is needed too: only a Hermitian fit has V equal to U")
            V = U
        total = 0.0
        for name, centre, basis in (("U", self.U, U), ("V", self.V, V)):
            frame = orthonormal(name, basis)
            if len(frame) != len(centre) or centre.shape[1] not in (0, frame.shape[1]):
                raise ValueError(
                    f"{name} has shape {frame.shape}, but this fit of rank {centre.shape[1]} "
                    f"needs {centre.shape}"
                )
            total += side_distance2(centre, frame)
        return total

    def contains(self, U: ArrayLike, V: ArrayLike | None = None) -> bool:
        """Tell whether the spans of U and V, given by any bases, lie in the region."""
        return self.lower <= self.distance2(U, V) <= self.upper or self.is_whole_space

    @property
    def max_angle(self) -> float:
        """The largest principal angle, in radians, between the centre and any member."""
        if self.is_whole_space:
            return np.pi / 2
        return float(np.arcsin(np.sqrt(min(self.upper / (4 if self.hermitian else 2), 1))))
