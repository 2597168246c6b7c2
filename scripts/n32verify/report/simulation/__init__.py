"""The tables, the page and the data of `simulate`."""
