"""Reading recordings and configuration files, and writing results."""
