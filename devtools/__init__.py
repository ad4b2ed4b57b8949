"""What `./dev` runs. It needs nothing outside the standard library."""
