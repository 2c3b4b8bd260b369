title: "Figure 8: several owners in one training set"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  network: resnet18
grid:
  owners: [1, 2, 3, 5, 10]
  seed: [0, 1, 2]
figures:
  - {kind: curve, x: owners}
