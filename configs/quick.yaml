# Real figures sooner: a short fine-tune of the reference baseline.
experiment: quick
baseline: reference
finetune:
  ppo: {steps: 1_500_000}
evaluation:
  terrains: [flat, shallow, deep, powder]
  episodes: 64
