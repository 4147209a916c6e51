"""The terms of Ma et al.'s Eq. 9. Each scores all candidates at once, as `(parts, candidates)`."""
