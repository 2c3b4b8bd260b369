title: "Figure 6 on a CPU: the size of the perturbation"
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
  epsilon: [1/255, 2/255, 4/255, 8/255, 16/255]
figures:
  - {kind: curve, x: epsilon}
