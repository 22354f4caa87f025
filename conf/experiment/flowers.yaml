# @package _global_
# The agent and the training of Mankewitz et al. (2021), appendix A:
# 500 epochs of 100 steps, or 1.6 million games.
agents:
  design: paper
  steps: 50000
  batch: 32
  optimiser: adam
  learning_rate: 5.0e-5
  decay: false
  entropy: 0
