title: "Figure 7: every pair of classes"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  network: resnet18
grid:
  source_class: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  target_class: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
figures:
  - {kind: heatmap, rows: source_class, columns: target_class}
