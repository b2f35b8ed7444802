# The shipped policies: the default recipe with longer budgets, scored on the whole field benchmark.
experiment: field
terrains:
  weak_glacier: {depth: 0.1, crust_share: 0.15, crevasse: {bears: [[0.3, 0.8]]}} # a sound bridge teaches less
adapt:
  ppo: {steps: 15_000_000, unroll: 32, minibatch: 1024}
finetune:
  terrains: {slope: 2, slab: 1.5, layered: 1.5, glacier: 2, weak_glacier: 5}
  simulation: {prompt_share: 0.35} # with the default, this long a run comes to need its delay
  ppo: {steps: 11_000_000}
evaluation:
  terrains: [flat, shallow, deep, powder, ice, crust, hazard, slope, slab, layered]
  courses: [joystick, crossing]
  episodes: 64
