# Runs the whole workflow on tiny budgets. It checks the plumbing, and its figures are stamped as no result.
experiment: smoke
smoke: true
arms: [full]
pretrain:
  ppo: {steps: 4096, environments: 32, unroll: 16, minibatch: 128}
finetune:
  ppo: {steps: 4096, environments: 32, unroll: 16, minibatch: 128, critic_warmup_steps: 1024}
evaluation:
  terrains: [deep]
  episodes: 4
  blanking: [deep]
video: {seconds: 0.4}
