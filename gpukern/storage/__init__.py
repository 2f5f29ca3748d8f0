"""Reference-counted storage, and the pool that recycles it. Nothing here knows of any back end."""
