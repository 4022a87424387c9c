"""Sequential Huffman-coded JPEG on the GPU."""
