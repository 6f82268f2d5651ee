"""Rules for the layers that keep state from one run to the next."""
