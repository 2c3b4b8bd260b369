"""The one error that users are meant to see."""


class PlainsightError(Exception):
    """A fault in the user's input or surroundings, told in one line that names the cause."""
