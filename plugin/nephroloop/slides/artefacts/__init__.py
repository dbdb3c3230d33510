"""Find what hides or is not kidney tissue: folds, blood, pen marks and blur.

Each rule compares a place with the rest of its own slide, and errs towards leaving tissue in.
"""
