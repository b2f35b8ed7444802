# Adapt the shipped policy to one pit, and score it there. docs/site.md goes through it.
experiment: site
baseline: reference
terrains:
  pit: {pit: examples/site/pit.caaml.xml}
arms: [site]
arm_recipes:
  site: {start: reference-snow, by_depth: false}
finetune:
  terrains: {pit: 40}
  ppo: {steps: 1_000_000, learning_rate: 3e-4, kl_target: 0.03}
evaluation:
  terrains: [pit]
  episodes: 64
video: {terrain: pit}
