"""The inference process behind the API's chat completions."""
