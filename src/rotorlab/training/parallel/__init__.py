"""Many runs at once: worker processes, GPU streams and graphs, and clusters."""
