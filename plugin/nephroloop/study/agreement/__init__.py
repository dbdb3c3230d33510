"""Reader studies: how well raters agree with each other, and a model with them."""
