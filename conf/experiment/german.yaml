# @package _global_
# The reference study in German, on a small model-written table. docs/languages.md explains it.
defaults:
  - override /domain: german
  - override /conversations: german
  - override /prompt: german
# The dialogue cases are in English, so their stages are left out.
stages: [parse, utterances, score_llm, score_rsa, sensitivity, ladder, correlate]
corpus:
  path: data/examples/german.csv
utterances:
  wordings: [pictures]
  beams: {a: 0, the: 0, der: 8, die: 8, das: 8}
sensitivity:
  wordings: [pictures]
