# Snakemake loads this by itself. On a cluster, --workflow-profile replaces it.
resources:
  gpu: 1 # one GPU job at a time; that job spreads over every visible GPU
scheduler: greedy
keep-going: true # one failed job does not cost the others their time
ignore-incomplete: true # results are checked by their content, which sees more
rerun-triggers: mtime # a change to code or settings gives a job another output
nolock: true # the Snakefile takes a lock that a killed run does not leave behind
