"""Pictures: in, out, animated and on screen."""
