title: "Table 3: a shadow unlike the target"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  dataset: cifar100
grid:
  network: [resnet18, vgg16, mobilenetv2]
  shadow_network: [resnet18, vgg16, mobilenetv2]
  seed: [0, 1, 2]
figures:
  - {kind: heatmap, rows: network, columns: shadow_network}
