"""How accurate models are on labelled slides: the statistics, tables and figures."""
