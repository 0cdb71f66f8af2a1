"""Confidence regions: sets of subspace pairs, defined by their distance from the estimate."""
