description: >
  The first stage's error at fixed penalties, in the setting of the paper's Figures 2 and 3. That
  study holds the error at the default penalty.
replications: 30
seed: 7
settings: {m1: 100, m2: 100, singular_values: [16, 8, 4, 2], sigma: 0.1}
grid:
  n: [2000, 2400, 2800]
  penalty: [0.02, 0.03, 0.04, 0.055]
columns: [pilot_error]
