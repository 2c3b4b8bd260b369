title: "Figure 7 on a CPU: pairs of classes"
note: >
  Scaled down: the small network, 5,000 training images, 6 epochs with flips and no crop, and
  2,000 test images. Three of the ten classes.
settings:
  data.fraction: 0.2
  data.test_fraction: 0.2
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 6
  count: 25
grid:
  source_class: [2, 3, 7]
  target_class: [2, 3, 7]
figures:
  - {kind: heatmap, rows: source_class, columns: target_class}
