# Written by `pragmeter dvc` from the stages' declarations. Checksum: ce886b05
stages:
  parse:
    desc: Read the scenes, and people's answers.
    cmd: python -m pipeline stages=parse
    params: [corpus.path, responses.path, corpus.attributes, encoding, domain]
    deps:
      - ${corpus.path}
      - ${responses.path}
      - conf/domain/${domain}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/objects.parquet
      - ${out}/trials.parquet
      - ${out}/responses.parquet

  utterances:
    desc: Build logic and top-k utterances, and read your own.
    cmd: python -m pipeline stages=utterances
    params: [utterances.path, domain, prompt, conversations, model, seed,
          utterances.wordings, utterances.orders, encoding, utterances.sources,
          utterances.beams, utterances.max_tokens]
    deps:
      - ${out}/objects.parquet
      - ${out}/trials.parquet
      - ${utterances.path}
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/conversations/${conversations}.yaml
      - conf/model/${model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/utterances.parquet

  score_llm:
    desc: Score the utterances with the language model.
    cmd: python -m pipeline stages=score_llm
    params: [domain, prompt, conversations, model, seed, utterances.wordings,
          utterances.orders]
    deps:
      - ${out}/objects.parquet
      - ${out}/utterances.parquet
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/conversations/${conversations}.yaml
      - conf/model/${model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/llm_scores.parquet

  score_rsa:
    desc: Score the utterances with the RSA speaker.
    cmd: python -m pipeline stages=score_rsa
    params: [domain, prompt, judge, rsa.meanings, rsa.rule, rsa.threshold,
          rsa.shots, rsa.speaker, rsa.alpha, rsa.depth, rsa.cost, rsa.prior,
          plugins]
    deps:
      - ${out}/objects.parquet
      - ${out}/utterances.parquet
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/model/${judge}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/meanings.parquet
      - ${out}/rsa_scores.parquet

  sensitivity:
    desc: Test whether the model adapts to the distractors.
    cmd: python -m pipeline stages=sensitivity
    params: [corpus.path, responses.path, corpus.attributes, encoding, domain,
          prompt, conversations, model, seed, sensitivity]
    deps:
      - ${corpus.path}
      - ${responses.path}
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/conversations/${conversations}.yaml
      - conf/model/${model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/sensitivity.parquet
      - ${out}/sensitivity_objects.parquet

  ladder:
    desc: Test whether the model adapts on scenes from easy to hard.
    cmd: python -m pipeline stages=ladder
    params: [corpus.path, responses.path, corpus.attributes, encoding, domain,
          prompt, conversations, model, seed, sensitivity.wordings, ladder.rungs,
      ladder.pairs, ladder.examples, ladder.samples, ladder.listener,
          ladder.listener_weight]
    deps:
      - ${corpus.path}
      - ${responses.path}
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/conversations/${conversations}.yaml
      - conf/model/${model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/ladder.parquet

  grounding:
    desc: Compare the perplexity of right and wrong dialogue turns.
    cmd: python -m pipeline stages=grounding
    params: [cases.path, encoding, prompt, grounding.rooms, model,
          grounding.truncate, grounding.chat, grounding.acts,
          grounding.perplexity, tagger, seed, tagger_training,
          grounding.rare_acts]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - conf/model/${tagger}.yaml
      - pipeline/collect
      - pipeline/grounding
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/grounding.parquet

  correlate:
    desc: Write the metrics, plots and report.
    cmd: python -m pipeline stages=correlate
    params: [domain, rsa.speaker, rsa.alpha, rsa.depth, rsa.cost, rsa.prior,
          responses.conditions, seed, corpus.path, ladder.margin, cases.path,
          choices.path, plugins]
    deps:
      - ${out}/grounding.parquet
      - ${out}/objects.parquet
      - ${out}/trials.parquet
      - ${out}/responses.parquet
      - ${out}/llm_scores.parquet
      - ${out}/rsa_scores.parquet
      - ${out}/sensitivity.parquet
      - ${out}/sensitivity_objects.parquet
      - ${out}/ladder.parquet
      - conf/domain/${domain}.yaml
      - pipeline/choices
      - pipeline/collect
      - pipeline/grounding
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/reference
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/plots: {cache: false}
      - ${out}/report.html
      - ${out}/figures
      - ${out}/tables
      - ${out}/units.parquet
      - ${out}/run.json
      - ${out}/tidy.parquet
      - ${out}/tidy.csv
    metrics:
      - ${out}/metrics.json: {cache: false}

plots:
  - Games by PCC:
      x: correlation
      y:
        ${out}/plots/histograms.csv:
          - pcc_logic
          - pcc_topk
          - pcc_all
  - Games by SRCC:
      x: correlation
      y:
        ${out}/plots/histograms.csv:
          - srcc_logic
          - srcc_topk
          - srcc_all
  - Model against RSA:
      template: scatter
      x: prob
      y:
        ${out}/plots/scatter.csv: logprob_open
  - Context sensitivity:
      template: bar_horizontal
      x: probability
      y:
        ${out}/plots/sensitivity.csv: attribute
  - Grounding:
      template: bar_horizontal
      x: won
      y:
        ${out}/plots/grounding.csv: phenomenon
