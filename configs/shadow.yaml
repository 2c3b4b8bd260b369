# Stage 1: the owner's stand-in for the suspect, trained on the shadow half.
model:
  class_path: plainsight.lightning_modules.classifiers.ShadowClassifier
  init_args:
    network: small
data:
  source: cifar10
trainer:
  max_epochs: 12
  default_root_dir: runs/shadow
