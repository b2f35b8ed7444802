"""How the Snakefile names, finds and runs jobs. Imports no JAX."""
