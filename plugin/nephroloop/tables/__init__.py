"""Tables, read as people save them and written so that a spreadsheet cannot misread them."""
