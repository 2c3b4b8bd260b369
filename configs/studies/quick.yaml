title: "All seven methods on CIFAR-10"
note: >
  Scaled down: the small network, 10,000 training images, 8 epochs with flips and no crop, and
  3,000 test images. Sleeper Agent retrains once, not four times, and Narcissus runs 30 epochs.
settings:
  data.fraction: 0.4
  data.test_fraction: 0.3
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 8
  sleeper-agent.model.retrain_every: 125
  narcissus.trainer.max_epochs: 30
  count: 25
grid:
  method: [badnets-c, badnets-d, mib, sleeper-agent, narcissus, trigger, keyed]
figures:
  - kind: bars
  - kind: examples
