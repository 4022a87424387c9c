"""Running a cascade over images, to the same boxes as OpenCV."""
