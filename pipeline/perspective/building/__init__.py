"""Building 3D scenes: rooms, the places of agents and balls, and pictures of them."""
