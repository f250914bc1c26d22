"""Coded tables. Whatever the storage, a method sees only sums over blocks of rows."""
