title: "Figure 6 on a CPU: the size of the perturbation"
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
  epsilon: [2/255, 4/255, 8/255, 16/255]
figures:
  - {kind: curve, x: epsilon}
