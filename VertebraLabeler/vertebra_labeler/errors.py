"""Errors whose message is written for the user."""

__all__ = ["ConstraintError", "ScanError", "UserError"]


class UserError(Exception):
    """Something the user can put right. The message is one line and names the cause.

    Example:
        >>> from vertebra_labeler.reading import read_scan
        >>> try:
        ...     read_scan("missing.nii.gz")
        ... except UserError as error:
        ...     print(error)
        cannot use missing.nii.gz: there is no such file or folder
    """


class ScanError(UserError):
    """The scan cannot be read, or its values or spacing are not those of a CT of a patient."""


class ConstraintError(UserError):
    """No possible spine agrees with all of the corrections."""
