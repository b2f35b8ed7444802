# Snakemake loads this by itself. On a cluster, --workflow-profile replaces it.
resources:
  gpu: 1 # one GPU job at a time; that job spreads over every visible GPU
scheduler: greedy
