"""libjpeg-turbo, through the wheels that carry it."""
