"""How the code that builds a component enters its key. docs/recipes.md says what counts."""
