"""What a recipe is, and what it builds with."""
