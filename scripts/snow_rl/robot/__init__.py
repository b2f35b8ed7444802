"""All that is particular to the Unitree G1. `body` and `observation` import no JAX."""
