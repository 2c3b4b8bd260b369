title: "Table 3 on a CPU: a shadow unlike the target"
note: >
  Scaled down: the small network, 5,000 training images, 6 epochs with flips and no crop, and
  5,000 test images. The second network is strided.
settings:
  data.fraction: 0.2
  data.test_fraction: 0.5
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 6
  dataset: cifar100
  count: 25
grid:
  network: [small, strided]
  shadow_network: [small, strided]
figures:
  - {kind: heatmap, rows: network, columns: shadow_network}
