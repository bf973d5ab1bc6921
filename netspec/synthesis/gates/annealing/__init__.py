"""The window search, which rewires small parts of a netlist by simulated annealing."""
