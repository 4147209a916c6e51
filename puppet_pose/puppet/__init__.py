"""The puppet: the body model's topology, part shapes, scale, pose prior and self-occlusion."""
