description: The ball and Corollary 17's shell as the noise grows until nothing can be said.
replications: 2000
seed: 5
settings: {m1: 30, m2: 20, singular_values: [4, 2], n: 600}
grid:
  method: [debias, crossfit]
  sigma: [0.2, 0.5, 1, 2, 3, 4, 5, 7, 12]
columns: [covered, covered_paper, whole_space]
