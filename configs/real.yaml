# The shipped policies: trained for every command on the real robot, and also scored on `joystick`.
experiment: real
adapt: # from nothing, the real robot takes several times as long to learn to balance
  simulation:
    robot: real
    prompt_share: 0.25
    push_limit: 1.6
    command_interval: 5
    command_limits: [1, 0.55, 1]
    zero_share: 0.2
    forward_share: 0.1
    rewards:
      {alive: 2, termination: -300, speed_drift: -6, turn_drift: -2.5, tracking_ang_vel: 3.5, turn_error: -0.4,
       joint_deviation_hip: -0.3, stand_still: -3, overspeed: -30}
  ppo:
    {steps: 17_000_000, unroll: 32, minibatch: 1024, learning_rate: 7e-4, kl_target: 0.04, entropy_coefficient: 0,
     smoothness: 0.02, final_noise: 0.5}
finetune:
  terrains: {flat: 1.5, shallow: 0.5, deep: 2, powder: 2, ice: 4.5, crust: 2.5}
  sensors: {failure_share: 0.15}
  simulation:
    robot: real
    prompt_share: 0.1
    push_interval: 2
    push_limit: 0.7
    command_interval: 3.3
    command_limits: [0.85, 0.55, 0.9]
    zero_share: 0.3
    forward_share: 0.1
    rewards:
      {alive: 3, termination: -600, speed_error: 0, speed_drift: -8, turn_drift: -3, turn_error: -0.2,
       joint_deviation_hip: 0, stand_still: -0.3, feet_crossing: -2.5, overspeed: -30}
  ppo: {steps: 6_000_000, epochs: 4, kl_target: 0.06, entropy_coefficient: 0.0013, smoothness: 0.015, final_noise: 0.5}
evaluation:
  courses: [joystick]
