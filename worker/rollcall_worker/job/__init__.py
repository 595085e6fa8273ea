"""What a job process does: the loop of steps, validations and checkpoints."""
