title: "Figure 8 on a CPU: several owners in one training set"
note: >
  Scaled down: the small network, 10,000 training images, 8 epochs with flips and no crop, and
  3,000 test images.
settings:
  data.fraction: 0.4
  data.test_fraction: 0.3
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 8
  count: 25
grid:
  owners: [1, 2, 5, 10]
figures:
  - {kind: curve, x: owners}
