"""The TFLite front end. `decode` turns bytes into records, and `importer` those into a graph."""
