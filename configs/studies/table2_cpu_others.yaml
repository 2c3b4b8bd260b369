title: "Table 2 on a CPU: CIFAR-100 and Tiny-ImageNet"
note: >
  Scaled down: the small network, a fifth of the training images, 6 epochs with flips and no crop,
  and half of the test images. Tiny-ImageNet is resized to 32 pixels, and gets 4 epochs. Sleeper
  Agent takes 100 steps and retrains once, and Narcissus takes 300 steps.
settings:
  data.fraction: 0.2
  data.test_fraction: 0.5
  classifiers.model.shift: 0
  classifiers.trainer.max_epochs: 6
  sleeper-agent.model.steps: 100
  narcissus.trainer.max_epochs: 300
grid:
  dataset:
    cifar100: {dataset: cifar100, count: 25}
    tiny-imagenet:
      dataset: tiny-imagenet
      count: 50
      data.image_size: 32
      classifiers.trainer.max_epochs: 4
  method: [badnets-c, badnets-d, mib, sleeper-agent, narcissus, trigger, keyed]
