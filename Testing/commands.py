"""Running a command in this process, with paths and numbers as its arguments."""

from bone_masking.cli import main


def bone_masking(*arguments):
    return main([str(argument) for argument in arguments])
