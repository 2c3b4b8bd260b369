title: "Figure 2: what marked images look like"
note: >
  The paper's scale. It gives no training recipe, so this is the usual one: SGD at 0.1, on a cosine
  schedule, for 200 epochs.
settings:
  classifiers.model.schedule: cosine
  classifiers.model.lr: 0.1
  classifiers.trainer.max_epochs: 200
  network: resnet18
  source_class: 5 # dog
  target_class: 3 # cat
grid:
  method: [badnets-d, trigger]
figures:
  - kind: examples
