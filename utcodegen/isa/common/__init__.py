"""What the packers of several instruction sets share."""
