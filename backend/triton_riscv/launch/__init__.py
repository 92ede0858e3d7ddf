"""From a call in Python to a launch, on whichever target the variables select."""
