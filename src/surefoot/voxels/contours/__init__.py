"""From a grid to its surface: as a mesh, or as that mesh's volume and area."""
