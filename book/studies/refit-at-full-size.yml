description: The refit in the setting of the paper's Figures 2 and 3.
replications: 300
seed: 4
settings: {m1: 100, m2: 100, singular_values: [16, 8, 4, 2], sigma: 0.1, method: refit}
grid:
  n: [1600, 2800]
columns: [loss, bound, covered]
