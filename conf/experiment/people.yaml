# @package _global_
# Your own production experiment, beside the model and fitted speakers.
# Add corpus.path=SCENES and responses.path=ANSWERS.
stages: [parse, describe, fit, correlate]
out: runs/people
