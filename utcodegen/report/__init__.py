"""What the commands report: dataclasses, and their text, JSON and HTML views."""
