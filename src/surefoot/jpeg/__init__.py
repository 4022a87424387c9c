"""JPEG, with libjpeg-turbo's bytes and pixels on every device."""
