"""Dev mode: the user's own function, called once for each element."""
