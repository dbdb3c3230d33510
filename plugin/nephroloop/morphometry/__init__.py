"""Each object's size, shape, texture and nuclei."""
