description: Phase retrieval from Gaussian vectors. The paper's region exists for real ones only.
experiment: phase_retrieval
replications: 1000
seed: 10
settings: {sigma: 0.4}
cases:
  - {m: 10, N: 160}
  - {m: 32, N: 400}
grid:
  is_complex: [false, true]
  noise: [gaussian, poisson]
