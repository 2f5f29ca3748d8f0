"""What a kernel knows of the user's own classes: enums, named tuples, and arrays made of them."""
