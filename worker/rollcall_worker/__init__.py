"""Everything that runs a model: jobs, episodes, training and serving."""
