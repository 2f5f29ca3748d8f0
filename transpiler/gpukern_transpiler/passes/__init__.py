"""Analyses of the IR, and rewrites that keep its meaning. They serve every target."""
