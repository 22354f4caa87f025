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
