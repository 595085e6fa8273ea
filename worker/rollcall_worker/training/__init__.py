"""The learning step: advantages, tree packing, the loss and the optimiser."""
