"""The learners, and the training loop that they share."""
