"""Read what people record at a site: snow pits and probed depths. Imports no JAX."""
