"""What builds the manual: its generated pages, its screenshots and its site."""
