description: >
  The refit's ball on six designs, three kinds of noise and four shapes, with N = 2n between 4p and
  8p. On the Gaussian design λ_r is about 10 times the noise edge at σ = 0.25, and twice at 1.2.
replications: 1000
seed: 13
settings: {method: refit}
cases:
  - {m1: 13, m2: 13, singular_values: [3, 1.5], n: 96}
  - {m1: 15, m2: 8, singular_values: [1.2, 1.2], n: 126}
  - {m1: 11, m2: 11, singular_values: [0.9, 0.9, 0.9], n: 228}
  - {m1: 7, m2: 18, singular_values: [4, 1.3], n: 115}
grid:
  design: [gaussian, correlated, heavy_tailed, binary, rank_one, single_entry]
  noise: [gaussian, heavy_tailed, signal_dependent]
  sigma: [0.25, 1.2]
columns: [loss, bound, pvalue, covered, whole_space]
