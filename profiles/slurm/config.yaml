# snakemake --workflow-profile profiles/slurm --configfile configs/paper.yaml
# docs/clusters.md says what to change for your site.
executor: slurm
jobs: 50
latency-wait: 60
retries: 3 # a resubmitted job continues from its last save
scheduler: greedy
keep-going: true
ignore-incomplete: true # results are checked by their content, which sees more
rerun-triggers: mtime # a change to code or settings gives a job another output
nolock: true # the Snakefile takes a lock that a killed run does not leave behind
slurm-requeue: true # lets a preempted job queue again
slurm-status-command: squeue # works without an accounting database

default-resources:
  mem_mb: 4000
  runtime: 30 # minutes

set-threads:
  train_baseline: 8
  adapt_baseline: 8
  finetune: 8
  evaluate: 4

set-resources:
  train_baseline: {mem_mb: 16000, runtime: 240}
  adapt_baseline: {mem_mb: 16000, runtime: 240}
  finetune: {mem_mb: 16000, runtime: 240}
  validate_sensing: {mem_mb: 8000, runtime: 60}
