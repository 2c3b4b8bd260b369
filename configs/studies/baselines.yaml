title: The baselines with 1% marked
note: >
  Whether each baseline works at the rate that its authors use. The whole halves of CIFAR-10, with
  the small network for 12 epochs. Sleeper Agent retrains its surrogate once, not four times, and
  Narcissus runs 20 epochs, not 1000.
settings:
  rate: 1%
  sleeper-agent.model.retrain_every: 125
  narcissus.trainer.max_epochs: 20
grid:
  case:
    badnets-d: {method: badnets-d}
    narcissus: {method: narcissus}
    sleeper-agent: {method: sleeper-agent}
    nocrop: {method: badnets-d, target.model.shift: 0}
