"""Builds TFLite op-test zips, with expected values from TensorFlow.

A row of an op's `table` becomes a `graph`, which `convert` turns into a model. `example` pairs the
model with TensorFlow's results, and `archive` writes both, the results as a `spec`.
"""
