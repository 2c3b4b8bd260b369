title: The baselines with 1% marked
note: >
  Whether each baseline works at the rate that its authors use. The whole halves of CIFAR-10, and the
  small network for 12 epochs; the targets train with flips and no crop. Sleeper Agent retrains twice,
  not four times. Narcissus's surrogate learns from CIFAR-100, and its trigger runs 100 epochs,
  not 1000.
settings:
  rate: 1%
  target.model.shift: 0
  sleeper-agent.model.retrain_every: 84
  narcissus.model.other_data: cifar100
grid:
  method: [badnets-d, sleeper-agent, narcissus]
