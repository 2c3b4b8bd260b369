title: The paper's three networks through all three stages
note: >
  A check that they run, and no measurement: 500 training images, one epoch, and 100 test images.
settings:
  count: 25
  data.fraction: 0.02
  data.test_fraction: 0.01
  data.batch_size: 32
  classifiers.model.lr: 0.02
  classifiers.trainer.max_epochs: 1
  trigger.trainer.max_epochs: 3
grid:
  network: [resnet18, vgg16, mobilenetv2]
figures: []
