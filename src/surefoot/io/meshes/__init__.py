"""Triangle meshes on disk.

STL, OBJ, OFF, PLY and 3MF are read here, and COLLADA by pycollada, since trimesh takes a file that was cut short, a
byte-order mark or a concave polygon for another mesh, and says nothing. It reads the other formats.
"""
