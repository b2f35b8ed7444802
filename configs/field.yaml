# The shipped policies: the default recipe with longer budgets, scored on the whole field benchmark.
experiment: field
adapt:
  ppo: {steps: 15_000_000, unroll: 32, minibatch: 1024}
finetune:
  terrains: {slope: 2, slab: 1.5, layered: 1.5, glacier: 4}
  ppo: {steps: 20_000_000}
evaluation:
  terrains: [flat, shallow, deep, powder, ice, crust, hazard, slope, slab, layered]
  courses: [joystick, crossing]
