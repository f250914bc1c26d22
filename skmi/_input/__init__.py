"""Read what users bring. Below this package there are no frames and no strings."""
