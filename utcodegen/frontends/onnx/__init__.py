"""The ONNX front end. It alone needs `onnx`, so it is imported only when such a file is read."""
