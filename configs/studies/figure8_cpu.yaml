title: "Figure 8 on a CPU: several owners in one training set"
note: >
  Scaled down: the small network, 5,000 training images, 6 epochs with flips and no crop, and
  2,000 test images.
settings:
  data.fraction: 0.2
  data.test_fraction: 0.2
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 6
  count: 25
grid:
  owners: [1, 2, 5, 10]
figures:
  - {kind: curve, x: owners}
