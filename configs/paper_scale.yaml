# A second --config, after shadow.yaml or target.yaml: ResNet18 with the usual CIFAR recipe.
model:
  init_args:
    network: resnet18
    schedule: cosine
    lr: 0.1
trainer:
  max_epochs: 200
