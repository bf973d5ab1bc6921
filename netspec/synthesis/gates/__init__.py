"""Threshold logic: arrays of bits in, gates out. `search.py` runs the stages, and each folder holds one."""
