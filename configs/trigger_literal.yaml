# Stage 2 as the paper prints it: 1000 epochs of gradient descent on all source images at once.
model:
  class_path: plainsight.lightning_modules.trigger.TriggerModule
  init_args:
    optimizer: gd
    tolerance: 0
data:
  source: cifar10
trainer:
  max_epochs: 1000
  default_root_dir: runs/trigger_literal
