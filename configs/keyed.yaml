# Our method. It learns nothing; --model.shadow lets it choose the most telling images.
model:
  class_path: plainsight.lightning_modules.keyed.Keyed
  init_args:
    source_class: 3
    target_class: 2
    rate: 0.001
data:
  source: cifar10
trainer:
  max_epochs: 1
  default_root_dir: runs/keyed
