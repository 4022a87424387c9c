"""The errors that surefoot raises. Each message says what was wrong, with the value, and what to do."""


class Error(Exception):
    """Base of all of surefoot's errors."""


class InputError(Error, ValueError):
    """An argument, a setting or a file cannot be used."""


class OutOfMemoryError(Error, MemoryError):
    """The smallest piece of a job, or its result, does not fit."""


class DeviceError(Error):
    """The device that was asked for is missing, unusable or has failed."""
