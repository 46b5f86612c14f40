"""What the owner does about privacy. The store's write path enforces it."""
