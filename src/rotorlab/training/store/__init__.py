"""The run store: keys, entries and archives."""
