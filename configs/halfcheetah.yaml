# The textbook PPO recipe on Gymnasium's HalfCheetah-v5, to hold the trainer to published results.
experiment: halfcheetah
task: halfcheetah
backend: native
seeds: [0, 1, 2, 3, 4]
pretrain:
  network: {hidden: [64, 64], activation: tanh, head: normal, initialiser: orthogonal, output_gain: 0.01, initial_std: 1}
  curriculum: {start: 1}
  ppo:
    steps: 1_000_000
    environments: 8
    unroll: 256
    minibatch: 64
    epochs: 10
    discount: 0.99
    gae_lambda: 0.95
    clip: 0.2
    value_clip: 0.2
    value_coefficient: 0.25
    critic_share: 1
    entropy_coefficient: 0
    max_gradient_norm: 0.5
    learning_rate: 3e-4
    schedule: linear
    adam_epsilon: 1e-5
    normalise_rewards: true
    mirror: false
    smoothness: 0
