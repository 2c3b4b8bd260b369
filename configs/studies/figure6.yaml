title: "Figure 6: the size of the perturbation"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  network: resnet18
grid:
  epsilon: [2/255, 4/255, 8/255, 12/255, 16/255, 24/255, 32/255]
  seed: [0, 1, 2]
figures:
  - {kind: curve, x: epsilon}
