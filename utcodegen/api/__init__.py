"""The functions and classes behind the public names in `utcodegen`."""
