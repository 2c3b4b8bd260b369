# Stage 2: Algorithm 1, by Adam until the loss stops falling. It needs --model.shadow.
model:
  class_path: plainsight.lightning_modules.trigger.TriggerModule
  init_args:
    source_class: 3
    target_class: 2
    rate: 0.001
data:
  source: cifar10
trainer:
  max_epochs: 1000
  default_root_dir: runs/trigger
