"""Training the adversary that places the balls, and the speaker that describes them."""
