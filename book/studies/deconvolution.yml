description: Blind deconvolution from bilinear measurements and from a circular convolution.
experiment: deconvolution
replications: 1000
seed: 11
cases:
  - {m1: 6, m2: 14, N: 128}
  - {m1: 20, m2: 20, N: 400}
grid:
  kind: [bilinear, circular]
  sigma: [0.1, 0.7]
