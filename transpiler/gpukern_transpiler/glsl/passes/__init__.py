"""The passes that turn a program of one element into a program of one texel."""
