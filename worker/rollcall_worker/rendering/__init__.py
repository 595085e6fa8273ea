"""Messages to tokens and back. `renderer.py` is the way in."""
