# Narcissus. Its authors run 1000 epochs. It needs --model.shadow.
model:
  class_path: plainsight.lightning_modules.narcissus.Narcissus
  init_args:
    target_class: 2
    rate: 0.001
data:
  source: cifar10
trainer:
  max_epochs: 100
  default_root_dir: runs/narcissus
