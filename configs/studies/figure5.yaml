title: "Figure 5: features of marked and stamped images"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  network: resnet18
grid:
  method: [badnets-d, trigger]
figures:
  - kind: features
