"""One file per model. `registry` gives them their names."""
