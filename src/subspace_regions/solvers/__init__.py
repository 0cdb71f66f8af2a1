"""Solvers for the nuclear-norm problem (3.1) and for least squares at a fixed rank."""
