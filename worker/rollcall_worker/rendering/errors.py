class RenderError(ValueError):
    """This model cannot take this chat or option. The message is written for the user."""
