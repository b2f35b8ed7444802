# The defaults. A file given with --configfile overrides them key by key; docs/configuration.md has the limits.

experiment: default # results go to results/<experiment>/
task: g1 # or halfcheetah, which only pretrains, once for each of `seeds`
smoke: false # stamps every figure as smoke output
baseline: null # a checkpoint or ONNX file to start from, `reference`, or null to train one
backend: auto # native (MuJoCo on the CPU's cores), mjx, warp, or auto: mjx on an accelerator
device: auto # cpu, gpu or auto

arms: [full, blind] # from arm_recipes; the others are compared with the first
seeds: [0] # of fine-tuning
more_seeds: {} # for single arms, such as {full: [1, 2]}
replicates: 1 # whole repeats, each with a baseline of its own
only_replicates: [] # those to run here, counted from 0, or none for all; `snow-rl merge` joins such parts
primary: {} # comparisons that are named beforehand, which makes all others exploratory
sweep: {} # multiplies the arms, such as {finetune.ppo.learning_rate: [3e-4, 1e-3]}

arm_recipes: # how each arm differs from `finetune`; add your own, with the keys in docs/configuration.md
  full: {}
  blind: {blank: all}
  no_map: {blank: [map], by_depth: false}
  no_reserve: {blank: [reserve], by_depth: false}
  scratch: {start: random, by_depth: false}
  quarter: {budget: 0.25, by_depth: false}

terrains: {} # your own, beside the built-in ones; see docs/snow.md
courses: {} # your own, beside `straight`, `joystick` and `crossing`; see docs/robot.md

pretrain:
  seed: 0
  network:
    hidden: [256, 128, 64]
    activation: silu # or tanh, elu, relu
    head: normal # or tanh_normal, which holds joint targets within 0.5 rad of the standing pose
    initialiser: lecun_uniform # or orthogonal, with gain √2
    output_gain: 0.01 # scales the actor's last layer
    still_arms: true # the arms hold their pose, which leaves less to simulate and to learn
    initial_std: 0.7 # learned but independent of the state; null makes it an output of the network
  simulation: # training only: every score comes from the stock settings
    robot: ideal # or real; docs/robot.md has the differences
    prompt_share: 0 # of the real robot's episodes, in which its targets are not late
    timestep: 0.00667 # divides 0.02; stock: 0.002
    solver: auto # PGS on the native back end and Newton elsewhere, or newton (stock)
    solver_iterations: 4 # stock: 3
    joint_friction: false
    randomise_dynamics: false # Playground's, of friction, masses and joint offsets; the real robot always has it
    push_interval: 3 # pushes come every 1 to 2 times this many seconds (stock: 5), or never if null
    push_limit: 2 # m/s, of the hardest push
    end_early: true # ends an episode once a fall is certain
    command_interval: 10 # s
    command_limits: [1, 0.5, 1] # forward and leftward in m/s, and turning in rad/s
    zero_share: 0 # the chance that each of those is zero
    forward_share: 0.3 # of commands that are mainly forward, at 0.4 to 1 m/s
    episode_length: 1000
    rewards: # scales that replace Playground's; docs/training.md describes our terms, and my_file.py:name is your own
      alive: 1
      tracking_lin_vel: 3
      tracking_ang_vel: 2
      feet_phase: 2
      feet_slip: 0
      joint_deviation_hip: -0.5
      stand_still: -2
      termination: -200
      knee_rhythm: 2
      contact_rhythm: 1
      feet_crossing: -3
      upper_body_pose: -0.5
      velocity_match: 2
      speed_drift: -2
      turn_drift: -1
      turn_error: -0.3
  curriculum: # below difficulty 1, a harness steadies the robot
    start: 0
    rate: 0 # how fast difficulty follows the share of falls
    fall_share: 0.5 # the share at which it stays put
    full_by: 700_000 # the step by which it is 1 regardless, or null
  ppo:
    steps: 4_500_000
    environments: 256
    unroll: 16 # steps of each environment in a rollout
    minibatch: 512
    epochs: 4
    discount: 0.97
    gae_lambda: 0.8
    clip: 0.2
    value_clip: null
    value_coefficient: 0.5 # on the mean squared error
    critic_share: 0.5 # of each minibatch that the critic learns from
    entropy_coefficient: 0.0005
    max_gradient_norm: 1.0
    learning_rate: 1e-3
    schedule: kl # constant, linear (to zero), or kl: steered to kl_target, and capped by the linear one
    kl_target: 0.06
    adam_epsilon: 1e-8
    normalise_rewards: false
    mirror: true # also learn from left-right reflections
    critic_warmup_steps: 0 # of `steps`, during which only the critic learns
    smoothness: 0.03 # on the change of the mean action from step to step
    final_noise: 1 # the share of the exploration noise that is left at the end

adapt: # overrides of `simulation` and `ppo` above, with which a baseline trained here goes on; false skips it
  simulation: # from nothing, the real robot takes several times as long to learn to balance
    robot: real
    prompt_share: 0.25
    push_limit: 1.6
    command_interval: 5
    command_limits: [1, 0.55, 1]
    zero_share: 0.2
    forward_share: 0.1
    rewards:
      {alive: 3, termination: -400, speed_drift: -5, turn_drift: -1.5, tracking_ang_vel: 3, overspeed: -40,
       joint_deviation_hip: -0.6, ang_vel_xy: -0.45, orientation: -5, feet_phase: 3, contact_force: -0.02,
       stand_still: -3}
  ppo: {learning_rate: 7e-4, kl_target: 0.04, entropy_coefficient: 0, smoothness: 0.02, final_noise: 0.5}

finetune:
  terrains: # weights in the training mix; 0 drops one
    {flat: 1.5, shallow: 0.5, deep: 2, powder: 2.5, ice: 4.5, crust: 3, hazard: 2.5, varied: 0.3,
     slope: 0.7, slab: 0.5, layered: 0.5, glacier: 0.5}
  sensors: # training only
    noise: 1 # times every measurement's own
    radar_noise: 1 # a further factor, for the radar alone
    failure_share: 0.15 # of episodes in which the crampons stop, half of them from the start
  simulation:
    robot: real
    prompt_share: 0.1
    timestep: 0.00667
    solver: auto
    solver_iterations: 8 # fewer do not converge on ice
    joint_friction: false
    randomise_dynamics: false
    push_interval: 2
    push_limit: 0.7
    end_early: true
    command_interval: 3.3
    command_limits: [0.95, 0.6, 1]
    zero_share: 0.3
    forward_share: 0.1
    episode_length: 500
    rewards:
      alive: 3
      tracking_lin_vel: 2.5
      tracking_ang_vel: 1
      ang_vel_xy: -0.05
      orientation: -0.5
      pose: -0.02
      joint_deviation_hip: 0
      joint_deviation_knee: 0
      dof_pos_limits: -1.5
      contact_force: 0
      feet_phase: 1.7
      stand_still: -0.3
      termination: -600
      contact_rhythm: 0.5
      feet_crossing: -2.5
      velocity_match: 2
      speed_drift: -6
      turn_drift: -2.5
      turn_error: -0.2
      overspeed: -40
  curriculum: # difficulty scales snow depth, slopes and the area of ice and hazards
    start: 0.7
    rate: 0.3
    fall_share: 0.5
    full_by: 200_000
  ppo:
    steps: 3_500_000
    environments: 256
    unroll: 24
    minibatch: 768
    epochs: 4
    discount: 0.98
    gae_lambda: 0.85
    clip: 0.2
    value_clip: null
    value_coefficient: 0.5
    critic_share: 0.5
    entropy_coefficient: 0.0013
    max_gradient_norm: 1.0
    learning_rate: 1e-3
    schedule: kl
    kl_target: 0.06
    adam_epsilon: 1e-8
    normalise_rewards: false
    mirror: true
    critic_warmup_steps: 50_000
    smoothness: 0.022
    final_noise: 0.5

evaluation:
  terrains: [flat, shallow, deep, powder, ice, crust, hazard]
  courses: [joystick] # scored by success, beside `straight`; `crossing` runs on glacier
  episodes: 128 # for each policy, terrain and course
  seed: 0
  blanking: [] # terrains on which the first arm that sees everything is also scored with each sensor block blanked
  cross_checks: false # also score the first run on native MuJoCo and MJX, and at half the timestep

video: # of the baseline beside the first run; skipped on a machine without OpenGL
  seconds: 9 # or 0 for none
  terrain: deep
  course: joystick
  meshes: null # Menagerie's unitree_g1/assets folder, or null for a robot of capsules
