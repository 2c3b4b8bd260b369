"""The classifiers, and one file for each method of making a Mark."""
