# @package _global_
# The embedding and the training of Mohapatra et al. (2024), section A.3 and Eq. 3.
# It has no cap on tokens, so it wants a GPU.
training:
  rank: 8
  alpha: 16
  learning_rate: 2.0e-5
  weight_decay: 0.01
  epochs: 3
  batch: 4
  max_tokens: null
embedding:
  context: in_dialogue
reward:
  objective: reward
  correct_weight: 4
  wrong_weight: 0.5
