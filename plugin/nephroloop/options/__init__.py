"""Each option's name, default and help, once, for the commands, the Slicer tasks and Python."""
