"""Training of the search and pose networks. All modules but `sources` need PyTorch."""
