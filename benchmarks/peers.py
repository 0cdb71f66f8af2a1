"""Other packages on problem (3.1), each stopped at the moment that it is accurate enough."""

import contextlib
import multiprocessing
import time

import copt
import copt.penalty
import cvxpy as cp
import numpy as np
import pylops
import pyproximal
from scipy.sparse.linalg import svds

import subspace_regions as sr
from subspace_regions.designs import as_design

ACCURACY = 1e-6


class Reached(Exception):
    """Stops a peer from inside its callback."""


class Race:
    """A problem with its minimum. Peers get the same forward and adjoint maps as we do."""

    def __init__(self, X, y, penalty):
        self.design, self.y, self.penalty = as_design(X), y, penalty
        self.shape = self.design.shape[1:]
        self.minimum = sr.solve_nuclear(X, y, penalty, tol=1e-9).objective
        self.operator = pylops.FunctionOperator(
            lambda a: self.design.forward(a.reshape(self.shape)),
            lambda r: self.design.adjoint(r.ravel()).ravel(),
            len(y),
            int(np.prod(self.shape)),
        )

    def is_accurate(self, matrix):
        matrix = matrix.reshape(self.shape)
        loss = np.mean((self.y - self.design.forward(matrix)) ** 2)
        return loss + self.penalty * np.linalg.norm(matrix, "nuc") <= self.minimum * (1 + ACCURACY)

    def _timed(self, run, limit=np.inf):
        """Time ``run(callback)`` until it is accurate. The checks themselves are not counted."""
        spent, reached, resumed = 0.0, False, time.perf_counter()

        def callback(matrix):
            nonlocal spent, reached, resumed
            spent += time.perf_counter() - resumed
            if (reached := self.is_accurate(matrix)) or spent > limit:
                raise Reached
            resumed = time.perf_counter()

        with contextlib.suppress(Reached):
            run(callback)
        return spent if reached else np.inf

    def pyproximal(self):
        """FISTA. Its step needs the design's norm, which it is given free of charge."""
        weight = 2 / len(self.y)
        norm = svds(self.operator, 1, tol=0.03, return_singular_vectors=False, random_state=0)[0]
        loss = pyproximal.L2(Op=self.operator, b=self.y, sigma=weight)
        return self._timed(
            lambda callback: pyproximal.optimization.primal.ProximalGradient(
                loss,
                pyproximal.Nuclear(self.shape, sigma=self.penalty),
                np.zeros(self.operator.shape[1]),
                tau=1 / (weight * norm**2),
                niter=20_000,
                acceleration="fista",
                callback=callback,
            )
        )

    def copt(self):
        """Proximal gradient with backtracking: the faster of accelerated and plain."""

        def loss(a):
            residual = self.operator.matvec(a) - self.y
            return np.mean(residual**2), self.operator.rmatvec(2 / len(self.y) * residual)

        def run(callback, accelerated):
            copt.minimize_proximal_gradient(
                loss,
                np.zeros(self.operator.shape[1]),
                copt.penalty.TraceNorm(self.penalty, self.shape).prox,
                jac=True,
                tol=0,
                max_iter=20_000,
                accelerated=accelerated,
                callback=lambda state: callback(state["x"]),
            )

        first = self._timed(lambda callback: run(callback, True))
        return min(first, self._timed(lambda callback: run(callback, False), first))

    def _scs(self, result):
        flat = self.design.toarray().reshape(len(self.y), -1)
        for eps in (1e-4, 1e-5, 1e-6, 1e-7):
            start, A = time.perf_counter(), cp.Variable(self.shape)
            loss = cp.sum_squares(flat @ cp.vec(A, order="C") - self.y) / len(self.y)
            cp.Problem(cp.Minimize(loss + self.penalty * cp.normNuc(A))).solve(cp.SCS, eps=eps)
            spent = time.perf_counter() - start
            if self.is_accurate(A.value):
                result.value = spent
                return

    def cvxpy(self, limit):
        """SCS at the loosest tolerance that suffices. It is stopped after `limit` seconds."""
        context = multiprocessing.get_context("fork")
        result = context.Value("d", np.inf)
        (process := context.Process(target=self._scs, args=(result,))).start()
        process.join(limit)
        process.kill()
        return result.value
