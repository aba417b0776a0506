"""The two ways in which a request can fail without a fault in the program."""


class InputError(ValueError):
    """What the user gave cannot be used. The message names the cause and, where there is one, the remedy."""


class Undecided(Exception):
    """A claim could be neither proved nor refuted within the budget. The message is the obligation that remains."""
