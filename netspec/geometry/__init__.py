"""Hulls, facets and margins: arrays in, arrays out."""
