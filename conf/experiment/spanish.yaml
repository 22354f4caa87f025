# @package _global_
# The reference study in Spanish, on a small model-written table. docs/languages.md explains it.
defaults:
  - override /domain: spanish
  - override /conversations: spanish
  - override /prompt: spanish
# The dialogue cases are in English, so their stages are left out.
stages: [parse, utterances, score_llm, score_rsa, sensitivity, ladder, correlate]
corpus:
  path: data/examples/spanish.csv
utterances:
  wordings: [pictures]
  beams: {a: 0, the: 0, el: 10, la: 10}
sensitivity:
  wordings: [pictures]
