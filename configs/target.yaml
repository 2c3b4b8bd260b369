# Stage 3: the suspect, trained on the clean half. As it stands this is the clean run.
# The marked run adds --data.marks and --model.clean_run, and has a folder of its own.
model:
  class_path: plainsight.lightning_modules.classifiers.TargetClassifier
  init_args:
    network: small
data:
  source: cifar10
trainer:
  max_epochs: 12
  default_root_dir: runs/target
