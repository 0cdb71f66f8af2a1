description: The paper's Figures 2 and 3, with a fresh first stage in every replication.
replications: 10000
seed: 2
settings: {m1: 100, m2: 100, singular_values: [16, 8, 4, 2], sigma: 0.1}
grid:
  n: [1600, 2000, 2400, 2800]
columns: [loss, sigma2_hat, pilot_error, statistic, bound, bound_paper, covered, covered_paper]
