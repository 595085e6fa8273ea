"""The objects that travel over HTTP, written once for the SDK, the server and the worker."""
