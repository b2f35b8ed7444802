# The field study: does a warm-started policy learn to use its new inputs, and what does that buy?
# Give it after field.yaml, whose recipe it builds on. docs/study.md has the design.
experiment: field_study
replicates: 5
arms: [full, blind, no_map, no_reserve, scratch, quarter]
arm_recipes:
  no_map: {replicates: 3}
  no_reserve: {replicates: 3}
  scratch: {replicates: 3}
  quarter: {replicates: 3}
terrains: # real pits are a metre or more deep, and the shipped policies seldom met snow with nothing firm under it
  snowpack: {random_layers: {count: [7, 8], boot_penetration: 0.25}, slope: [0, 10]}
finetune:
  terrains: {snowpack: 4}
pretrain: {seed: 100} # the recipe was developed with other seeds, of training and of evaluation
seeds: [100]
evaluation: {seed: 100}
primary:
  success_on_crossing: {minus: blind, course: crossing, score: success}
  mean_success_on_joystick: {minus: blind, course: joystick, score: success}
  upright_on_ice: {minus: blind, course: joystick, score: upright, terrains: [ice]}
video: {seconds: 0}
