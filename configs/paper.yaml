# The full study, sized for GPUs.
experiment: paper
device: gpu
arms: [full, blind, no_map, no_reserve, scratch, quarter]
seeds: [0, 1, 2, 3, 4]
pretrain:
  simulation: {timestep: 0.004, solver_iterations: 3, joint_friction: true, randomise_dynamics: true}
  curriculum: {full_by: 15_000_000}
  ppo: {steps: 200_000_000, environments: 4096, unroll: 24, minibatch: 4096, epochs: 4}
finetune:
  simulation: {timestep: 0.004, joint_friction: true, randomise_dynamics: true}
  curriculum: {full_by: 30_000_000}
  ppo: {steps: 200_000_000, environments: 4096, unroll: 24, minibatch: 4096, epochs: 4, critic_warmup_steps: 2_000_000}
evaluation:
  episodes: 1024
  blanking: [powder, ice, crust, hazard]
