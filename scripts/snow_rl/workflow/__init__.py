"""What Snakemake cannot do: name results by their content, check them, and publish them. Imports no JAX."""
