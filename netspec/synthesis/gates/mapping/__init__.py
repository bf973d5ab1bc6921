"""Covering a netlist with fewer gates, or with fewer levels."""
