"""The paper's three applications, each a thin layer over the refit and its ball."""
