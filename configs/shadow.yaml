# Stage 1: the owner's stand-in for the suspect, trained on the shadow half.
# Its own seed, so that it does not start from the same weights as the target.
seed_everything: 1
model:
  class_path: plainsight.lightning_modules.classifiers.ShadowClassifier
  init_args:
    network: small
data:
  source: cifar10
trainer:
  max_epochs: 12
  default_root_dir: runs/shadow
