"""Targets as outputs, columns as functions, and the tests between them."""
