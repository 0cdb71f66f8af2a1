"""A region, whatever rule chose its radii."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..geometry import orthonormal, side_distance2


@dataclass(frozen=True, eq=False)
class Region:
    """The subspaces whose dist² (2.3) from the estimate lies in [lower, upper].

    A region for both sides holds pairs of subspaces. For a Hermitian fit V is U, so its dist² is
    twice ‖ÛÛ* − UU*‖². A region for one side counts that side's term alone.

    Attributes:
        U: The centre's left subspace.
        V: The centre's right subspace.
        hermitian: Whether V is U.
        level: The confidence level.
        lower: The lower bound on dist²; zero for a ball.
        upper: The upper bound on dist². For the whole space it is the largest distance there is.
        is_whole_space: Whether the data rule out no subspace at this level.
        side: "both", "left" or "right".
    """

    U: Array = field(repr=False)
    V: Array = field(repr=False)
    hermitian: bool = field(repr=False)
    level: float
    lower: float
    upper: float
    is_whole_space: bool = False
    side: str = field(default="both", repr=False)

    def distance2(self, U: ArrayLike, V: ArrayLike | None = None) -> float:
        """Return dist² from the centre to the spans of U and V, given by any bases.

        A region for one side, or of a Hermitian fit, takes a single basis.

        Returns:
            The sum of ‖P̂ − P‖² over the region's sides, where P̂ and P project on the spans.

        Raises:
            ValueError: If a basis is missing, is one too many, or has the wrong shape.
        """
        if self.side != "both":
            if V is not None:
                raise ValueError(f"a region for the {self.side} side takes that side's basis alone")
            pairs = [("the basis", self.U if self.side == "left" else self.V, U)]
        elif V is None and not self.hermitian:
            raise ValueError("V is needed too: only a Hermitian fit has V equal to U")
        else:
            pairs = [("U", self.U, U), ("V", self.V, U if V is None else V)]
        total = 0.0
        for name, centre, basis in pairs:
            frame = orthonormal(name, basis)
            if len(frame) != len(centre) or centre.shape[1] not in (0, frame.shape[1]):
                raise ValueError(
                    f"{name} has shape {frame.shape}, but this region of rank {centre.shape[1]} "
                    f"needs {centre.shape}"
                )
            total += side_distance2(centre, frame)
        return total

    def contains(self, U: ArrayLike, V: ArrayLike | None = None) -> bool:
        """Test a pair of subspaces. The arguments are those of `distance2`.

        Returns:
            Whether the spans lie in the region.
        """
        return self.lower <= self.distance2(U, V) <= self.upper or self.is_whole_space

    @property
    def max_angle(self) -> float:
        """The largest principal angle, in radians, between the centre and any member."""
        terms = 2 if self.hermitian and self.side == "both" else 1
        return float(np.arcsin(np.sqrt(min(self.upper / (2 * terms), 1))))
