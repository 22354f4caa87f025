# The defaults of version 0.1.0: `wordings: auto` is the plain wording, and the ladder has
# nothing to ask.
wordings: {}
