# @package _global_
# The set-up of Jian (2024).
# Add corpus.path=data/tuna.zip for its scenes, and model=minicpm-llama3 for its model.
utterances:
  sources: [logic, topk]
  beams: {a: 60, the: 20}
  wordings: [plain]
sensitivity:
  wordings: [plain]
rsa:
  meanings: [rule, prompt]
  rule: thesis
  shots: 3
  threshold: null
  speaker: rsa
  alpha: 1.0
  depth: 1
  cost: characters
  prior: null
