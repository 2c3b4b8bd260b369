title: "Table 2 on a CPU: CIFAR-100 and Tiny-ImageNet"
note: >
  Scaled down: the small network, 10,000 training images, 8 epochs with flips and no crop, and
  all the test images. Sleeper Agent retrains once, not four times, and Narcissus runs 30 epochs.
  Tiny-ImageNet is resized to 32 pixels, and has 15,000 training images and 6 epochs.
settings:
  data.fraction: 0.4
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 8
  sleeper-agent.model.retrain_every: 125
  narcissus.trainer.max_epochs: 30
grid:
  dataset:
    cifar100: {dataset: cifar100, count: 25}
    tiny-imagenet:
      dataset: tiny-imagenet
      count: 50
      data.image_size: 32
      data.fraction: 0.3
      classifiers.trainer.max_epochs: 6
  method: [badnets-c, badnets-d, mib, sleeper-agent, narcissus, trigger, keyed]
