title: "Figure 4 on a CPU: the number of marked images"
note: >
  Scaled down: the small network, 5,000 training images, 6 epochs with flips and no crop, and
  2,000 test images.
settings:
  data.fraction: 0.2
  data.test_fraction: 0.2
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 6
grid:
  count: [5, 25, 125]
figures:
  - {kind: curve, x: count}
