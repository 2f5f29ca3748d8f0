"""A running device: its engine, the handles on its arrays, and the scopes that own them."""
