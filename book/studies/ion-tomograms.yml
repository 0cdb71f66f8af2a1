description: >
  Twenty three-qubit tomograms measured on trapped ions, published by RobStarek under the MIT
  licence (github.com/RobStarek/gme-activation-experiment). Each replication redraws the counts
  from the fitted state.
experiment: ion_tomograms
replications: 100
seed: 9
grid:
  ions: [ions_024, ions_531]
  state: [a1, a2, a3, a4, b1, b2, b3, b4, c1, c2]
