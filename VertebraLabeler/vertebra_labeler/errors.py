"""Errors whose message is written for the user."""


class UserError(Exception):
    """Something the user can put right. The message is one line and names the cause."""


class ScanError(UserError):
    """The scan cannot be read, or is not a CT in Hounsfield units."""


class ConstraintError(UserError):
    """No possible spine agrees with all of the corrections."""
