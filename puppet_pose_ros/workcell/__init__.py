"""The KUKA cell: TF, the separation monitor and a simulated iiwa."""
