"""Reference across perspectives (Tang et al., 2024): two agents in a 3D room, and three balls."""
