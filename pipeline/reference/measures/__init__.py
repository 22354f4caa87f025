"""How a speaker or a listener is measured."""
