"""BLIF and Verilog."""
