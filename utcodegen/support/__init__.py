"""Small tools that every package may use: text, saving files, and finding the assets."""
