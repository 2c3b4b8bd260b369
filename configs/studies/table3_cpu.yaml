title: "Table 3 on a CPU: a shadow unlike the target"
note: >
  Scaled down: the small network, 10,000 training images, 8 epochs with flips and no crop, and
  all the test images. The second network is strided.
settings:
  data.fraction: 0.4
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 8
  dataset: cifar100
  count: 25
grid:
  network: [small, strided]
  shadow_network: [small, strided]
figures:
  - {kind: heatmap, rows: network, columns: shadow_network}
