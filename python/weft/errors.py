"""What Weft raises."""


class Error(Exception):
    """A failure of Weft, in the words that the command line would print."""


Error.__module__ = "weft"
