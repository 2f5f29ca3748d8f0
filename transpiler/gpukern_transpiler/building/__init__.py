"""Making IR: the builder, the identities that it applies, and the measures of what it has made."""
