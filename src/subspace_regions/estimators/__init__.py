"""Estimators: from a design and a response to a `Fit`."""
