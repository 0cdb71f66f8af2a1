description: >
  The chosen rank when λ_r is twice the noise edge, and when the matrix is too small to matter
  (pure noise). Each σ is set from the design's own edge.
replications: 1000
seed: 6
settings: {m1: 17, m2: 12, n: 220, method: refit, select_rank: true}
cases:
  - {singular_values: [3, 1.5], sigma: 2.07, design: gaussian}
  - {singular_values: [3, 1.5], sigma: 1.31, design: correlated}
  - {singular_values: [3, 1.5], sigma: 2.06, design: heavy_tailed}
  - {singular_values: [3, 1.5], sigma: 2.11, design: binary}
  - {singular_values: [3, 1.5], sigma: 2.01, design: rank_one}
  - {singular_values: [3, 1.5], sigma: 2.05, design: single_entry}
  - {singular_values: [1e-9], sigma: 1, design: gaussian}
  - {singular_values: [1e-9], sigma: 1, design: correlated}
  - {singular_values: [1e-9], sigma: 1, design: heavy_tailed}
  - {singular_values: [1e-9], sigma: 1, design: binary}
  - {singular_values: [1e-9], sigma: 1, design: rank_one}
  - {singular_values: [1e-9], sigma: 1, design: single_entry}
grid:
  noise: [gaussian, heavy_tailed]
columns: [rank, noise_edge]
