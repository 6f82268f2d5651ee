"""Writes a graph as a .tflite file that TFLite Micro runs with the same bits."""
