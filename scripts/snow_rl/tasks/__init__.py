"""Tasks, written once in JAX for one environment and batched with vmap."""
