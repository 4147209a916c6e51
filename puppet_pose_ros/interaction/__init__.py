"""The parts of the nodes that connect the poses and the speed scale to other software."""
