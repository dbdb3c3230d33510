"""Clinical figures and grades, how far they can be trusted, and serial sections."""
