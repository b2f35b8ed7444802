# HalfCheetah-v5 at the same million steps, with a recipe tuned for it.
experiment: halfcheetah_tuned
task: halfcheetah
backend: native
seeds: [0, 1, 2, 3, 4]
pretrain:
  network: {hidden: [64, 64], activation: elu, head: normal, initialiser: orthogonal, output_gain: 0.01, initial_std: 0.3}
  curriculum: {start: 1}
  ppo:
    steps: 1_000_000
    environments: 16
    unroll: 128
    minibatch: 256
    epochs: 10
    discount: 0.98
    gae_lambda: 0.9
    clip: 0.2
    value_clip: null
    value_coefficient: 0.5
    critic_share: 1
    entropy_coefficient: 0
    max_gradient_norm: 0.5
    learning_rate: 1e-3
    schedule: kl
    kl_target: 0.025
    adam_epsilon: 1e-5
    normalise_rewards: true
    mirror: false
    smoothness: 0
