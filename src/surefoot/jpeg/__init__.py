"""JPEG, with libjpeg-turbo's bytes and pixels on every device."""

from surefoot.jpeg.decoding import decode, decode_batch, info
from surefoot.jpeg.encoding import encode, encode_batch
from surefoot.jpeg.metadata import Info

__all__ = ["Info", "decode", "decode_batch", "encode", "encode_batch", "info"]
