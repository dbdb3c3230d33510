"""The statistics of a study: agreement between raters, and scores against outcomes."""
