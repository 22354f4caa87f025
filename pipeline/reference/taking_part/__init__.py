"""People who take part through a link: the trials that they get, and the objects that they pick."""
