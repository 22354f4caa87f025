# @package _global_
# The three experiments of Degen et al. (2020). `pragmeter stages=download` fetches their data.
defaults:
  - override /domain: degen
stages: [parse, describe, fit, correlate]
out: runs/degen
corpus:
  path: data/degen
