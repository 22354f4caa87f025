# pipeline/report/names.yaml explains the format.
labels:
  rsa: RSA
  rsa_1: RSA, depth 1
  rsa_2: RSA, depth 2
  rsa_3: RSA, depth 3
  ibr: IBR
  length: length only
  topk: top-k
  pcc: PCC
  srcc: SRCC
  pcc_sd: PCC σ
  srcc_sd: SRCC σ
  pooled_pcc: pooled PCC
  pooled_srcc: pooled SRCC
  incremental: Incremental Algorithm
  continuous: continuous RSA
  incremental_rsa: incremental RSA
  incremental_algorithm: noisy Incremental Algorithm
  typicality: RSA with typicality
  split_half_ceiling: split-half ceiling
  redundant_correlation: correlation, redundant
  redundant_error: error, redundant
  loglik: log-likelihood
  loglik_held_out: held out
  full_brevity: Full Brevity
  dice: Dice
  masi: MASI

prefixes:
  over: over-specifies
  under: under-specifies
  mentions: mentions

users_names:
  attribute: []
  pair: []

measures:
  pcc_*: {range: correlation}
  srcc_*: {range: correlation}
  context_sensitivity*: {range: difference}
  "*_sampled": {counted: true}

paired_by: [corpus.path, domain, seed, sensitivity.repeats, ladder.pairs]
