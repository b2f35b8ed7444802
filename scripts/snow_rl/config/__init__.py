"""The typed configuration. Imports no JAX."""
