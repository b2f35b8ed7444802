# The study on CPUs: a longer-trained baseline, then every arm with three seeds.
experiment: study
arms: [full, blind, no_map, no_reserve, scratch]
seeds: [0, 1, 2]
pretrain:
  ppo: {steps: 20_000_000}
evaluation:
  blanking: [ice, crust, hazard]
  cross_checks: true
