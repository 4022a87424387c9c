"""What is read from a tracked test: lengths, points, lines, areas, and stress against strain."""
