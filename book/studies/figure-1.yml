description: >
  The paper's Figure 1, both panels. The paper's text does not give its grid of n; ours runs from
  just above the recovery threshold to four times that.
replications: 500
seed: 1
settings: {singular_values: [16, 8, 4, 2], sigma: 0.5}
cases:
  - {m1: 50, m2: 50, n: 1000}
  - {m1: 50, m2: 50, n: 1250}
  - {m1: 50, m2: 50, n: 1500}
  - {m1: 50, m2: 50, n: 2000}
  - {m1: 50, m2: 50, n: 2500}
  - {m1: 50, m2: 50, n: 3000}
  - {m1: 50, m2: 50, n: 4000}
  - {m1: 100, m2: 100, n: 2000}
  - {m1: 100, m2: 100, n: 2500}
  - {m1: 100, m2: 100, n: 3000}
  - {m1: 100, m2: 100, n: 4000}
  - {m1: 100, m2: 100, n: 5000}
  - {m1: 100, m2: 100, n: 6000}
  - {m1: 100, m2: 100, n: 8000}
columns: [loss, sigma2_hat, pilot_error]
