description: Random states with a 3% mixed background, measured in every Pauli setting.
experiment: tomography
replications: 2000
seed: 8
grid:
  qubits: [2, 3, 4]
  weights: [[1], [0.6, 0.4]]
  shots: [100, 1000, 10000]
columns: [covered, covered_fidelity, whole_space]
