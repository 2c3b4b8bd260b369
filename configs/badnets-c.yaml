# BadNets with clean labels. It learns nothing, and needs no shadow.
model:
  class_path: plainsight.lightning_modules.badnets_c.BadNetsCleanLabel
  init_args:
    source_class: 3
    target_class: 2
    rate: 0.001
data:
  source: cifar10
trainer:
  max_epochs: 1
  default_root_dir: runs/badnets-c
