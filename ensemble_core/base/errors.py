"""The one error that a user can put right."""


class InputError(ValueError):
    """Something is wrong with a file or a choice. The message names the cause and the fix."""
