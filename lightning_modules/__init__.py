"""The classifiers, and one LightningModule for each method of making a Mark."""
