"""What ``surefoot voxels`` does. Messages are in the command's words."""
