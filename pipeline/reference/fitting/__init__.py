"""Fitting speakers, by maximum likelihood, to the attributes that people or a model mention."""
