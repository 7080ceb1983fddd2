"""One reader for each public data set, and their downloads."""
