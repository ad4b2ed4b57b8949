"""Real architectures, exported from PyTorch to ONNX for the tests and benchmarks.

The weights are seeded random values unless a name ends in `_pretrained`. A model is traced at one
size and its inputs are saved at another, so a dimension frozen by mistake shows up as a failure.
"""
