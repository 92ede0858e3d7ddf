"""An image classifier, as a library and `classify`."""
