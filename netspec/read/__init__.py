"""Specs and data files in, a Spec out."""
