"""Monte Carlo experiments: replications, the engine that runs them, and stored studies."""
