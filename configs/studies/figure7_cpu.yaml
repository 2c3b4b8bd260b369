title: "Figure 7 on a CPU: pairs of classes"
note: >
  Scaled down: the small network, 10,000 training images, 8 epochs with flips and no crop, and
  3,000 test images. Four of the ten classes.
settings:
  data.fraction: 0.4
  data.test_fraction: 0.3
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 8
  count: 25
grid:
  source_class: [2, 3, 4, 7]
  target_class: [2, 3, 4, 7]
figures:
  - {kind: heatmap, rows: source_class, columns: target_class}
