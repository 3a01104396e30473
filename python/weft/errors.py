"""What Weft raises."""


class Error(Exception):
    """A failure of Weft, in the words that the command line would print."""


class TraceWarning(UserWarning):
    """What the command line would warn of, such as lost events or a guessed clock."""


Error.__module__ = TraceWarning.__module__ = "weft"
