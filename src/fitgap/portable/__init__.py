"""A model as one ONNX file, which needs neither torch nor fitgap."""
