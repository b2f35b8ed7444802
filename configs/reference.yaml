# The study on CPUs: a longer-trained baseline, then every arm with three seeds.
experiment: study
arms: [full, blind, no_map, no_reserve, scratch, quarter]
seeds: [0, 1, 2]
pretrain:
  simulation:
    rewards: # with time to spare, more weight goes to what the stock return asks for
      {tracking_ang_vel: 3.5, turn_error: -0.4, stand_still: -3, joint_deviation_hip: -0.75, feet_slip: -0.5,
       contact_force: -0.02}
  ppo: {steps: 20_000_000, unroll: 32, minibatch: 1024, kl_target: 0.05}
evaluation:
  blanking: [ice, crust, hazard]
