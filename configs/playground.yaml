# Playground's own recipe for the baseline: its rewards, timestep, randomisation and hyperparameters. For a GPU.
experiment: playground
device: gpu
adapt: false
pretrain:
  network: {hidden: [512, 256, 128], head: tanh_normal, still_arms: false, output_gain: 1, initial_std: null}
  simulation:
    timestep: 0.002
    solver: newton
    solver_iterations: 3
    joint_friction: true
    randomise_dynamics: true
    push_interval: 5
    end_early: false
    forward_share: 0
    rewards:
      alive: 0
      tracking_lin_vel: 1
      tracking_ang_vel: 0.75
      feet_phase: 1
      feet_slip: -0.25
      joint_deviation_hip: -0.25
      stand_still: -1
      termination: -100
      knee_rhythm: 0
      contact_rhythm: 0
      upper_body_pose: 0
      velocity_match: 0
      speed_drift: 0
      turn_drift: 0
      turn_error: 0
      feet_crossing: 0
  curriculum: {start: 1}
  ppo:
    steps: 200_000_000
    environments: 8192
    unroll: 20
    minibatch: 5120
    epochs: 4
    gae_lambda: 0.95
    value_coefficient: 0.25
    critic_share: 1
    entropy_coefficient: 0.005
    learning_rate: 3e-4
    schedule: constant
    mirror: false
    smoothness: 0
