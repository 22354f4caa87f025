# @package _global_
# A prompt-based meaning function that works on a CPU.
# For the thesis's set-up with this judge, write '+experiment=[thesis,judge]'.
defaults:
  - override /model@judge: flan-t5-base
  - override /prompt: entailment
rsa:
  meanings: [rule, prompt]
  shots: 0
