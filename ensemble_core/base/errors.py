"""The one error that a user can put right."""


class InputError(ValueError):
    """Something is wrong with a file or a choice. The message names the cause and the fix."""


class NoRowsError(InputError):
    """A model file was asked for something that only its training rows could tell."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "This needs the training rows, and the model file holds none. Open its table too (on "
            "the Data page, or with ec.load(file, table)), or save it with rows (rows=True)."
        )
