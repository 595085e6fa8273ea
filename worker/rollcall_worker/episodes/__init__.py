"""The episode loop: render, sample, parse, call tools, grade."""
