# pipeline/report/names.yaml explains the format.
labels:
  ppl_correct: perplexity, correct
  ppl_wrong: perplexity, wrong
  logprob_correct: log-probability, correct
  bits_per_byte_correct: bits per byte, correct
  won_by_logprob: won by log-probability
  won_no_context: won with no context
  request_repair_yes_no: request repair, yes/no
  v_mean: V, mean
  v_median: V, median
  nearer_d3: D1 nearer D3 than D4
  dpo: DPO

users_names:
  phenomenon:
    - repair
    - cancel
    - anaphora
    - request_repair
    - request_repair_yes_no
    - reference_ambiguity
    - other_acts

measures:
  grounding_won: {counted: true}

paired_by: [cases.path]
