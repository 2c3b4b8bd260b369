title: "Table 2: methods, data sets and networks"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  rate: 0.1%
grid:
  dataset: [cifar10, cifar100, tiny-imagenet]
  network: [resnet18, vgg16, mobilenetv2]
  method: [badnets-c, badnets-d, mib, sleeper-agent, narcissus, trigger, keyed]
  seed: [0, 1, 2]
