# Sleeper Agent, which stops after --model.steps. It needs --model.shadow.
model:
  class_path: plainsight.lightning_modules.sleeper_agent.SleeperAgent
  init_args:
    source_class: 3
    target_class: 2
    rate: 0.001
data:
  source: cifar10
trainer:
  max_epochs: -1
  default_root_dir: runs/sleeper-agent
