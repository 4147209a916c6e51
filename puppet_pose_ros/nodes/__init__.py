"""One module for each node: parameters, subscriptions and publishers."""
