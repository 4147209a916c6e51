"""Ma et al.'s coupled layers: the global layer scores whole bodies, the local layer their parts."""
