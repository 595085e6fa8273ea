"""The HTTP routes: parse, authorise, call the store, answer."""
