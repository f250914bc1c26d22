"""Compiled loops on plain arrays. They know nothing of frames, strings or threads."""
