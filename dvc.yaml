# tests/test_dvc.py holds each stage against pipeline/stages/catalog.py and the code that it imports.
stages:
  parse:
    cmd: python -m pipeline stages=parse
    params: [corpus.path, domain]
    deps:
      - ${corpus.path}
      - conf/domain/${domain}.yaml
      - pipeline/io/archives.py
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/reference/corpus.py
      - pipeline/reference/domain.py
      - pipeline/reference/scenes.py
      - pipeline/reference/stimuli.py
      - pipeline/reference/tuna.py
      - pipeline/reference/wording.py
      - pipeline/stages/parse.py
      - pipeline/stages/scenes.py
    outs:
      - ${out}/objects.parquet
      - ${out}/trials.parquet

  utterances:
    cmd: python -m pipeline stages=utterances
    params: [domain, prompt, model, seed, utterances.sources, utterances.path, utterances.beams, utterances.max_tokens, utterances.wordings, utterances.orders]
    deps:
      - ${out}/objects.parquet
      - ${out}/trials.parquet
      - ${utterances.path}
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/reference/domain.py
      - pipeline/reference/games.py
      - pipeline/reference/own_utterances.py
      - pipeline/reference/prompts.py
      - pipeline/reference/scenes.py
      - pipeline/reference/utterances.py
      - pipeline/stages/scenes.py
      - pipeline/stages/utterances.py
    outs:
      - ${out}/utterances.parquet

  score_llm:
    cmd: python -m pipeline stages=score_llm
    params: [domain, prompt, model, seed, utterances.wordings, utterances.orders]
    deps:
      - ${out}/objects.parquet
      - ${out}/utterances.parquet
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/lm
      - pipeline/reference/domain.py
      - pipeline/reference/games.py
      - pipeline/reference/prompts.py
      - pipeline/reference/scenes.py
      - pipeline/stages/scenes.py
      - pipeline/stages/score_llm.py
    outs:
      - ${out}/llm_scores.parquet

  score_rsa:
    cmd: python -m pipeline stages=score_rsa
    params: [domain, prompt, judge, rsa.meanings, rsa.rule, rsa.threshold, rsa.shots, rsa.speaker, rsa.alpha, rsa.depth, rsa.cost, rsa.prior]
    deps:
      - ${out}/objects.parquet
      - ${out}/utterances.parquet
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/model/${judge}.yaml
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/lm
      - pipeline/reference/domain.py
      - pipeline/reference/meaning.py
      - pipeline/reference/prompts.py
      - pipeline/reference/reading.py
      - pipeline/reference/scenes.py
      - pipeline/reference/speakers.py
      - pipeline/rsa.py
      - pipeline/stages/scenes.py
      - pipeline/stages/score_rsa.py
    outs:
      - ${out}/meanings.parquet
      - ${out}/rsa_scores.parquet

  sensitivity:
    cmd: python -m pipeline stages=sensitivity
    params: [corpus.path, domain, prompt, model, seed, sensitivity]
    deps:
      - ${corpus.path}
      - conf/domain/${domain}.yaml
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - pipeline/io/archives.py
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/reference/corpus.py
      - pipeline/reference/domain.py
      - pipeline/reference/games.py
      - pipeline/reference/pairs.py
      - pipeline/reference/prompts.py
      - pipeline/reference/reading.py
      - pipeline/reference/scenes.py
      - pipeline/reference/sensitivity.py
      - pipeline/reference/speakers.py
      - pipeline/reference/stimuli.py
      - pipeline/reference/tuna.py
      - pipeline/reference/wording.py
      - pipeline/rsa.py
      - pipeline/stages/scenes.py
      - pipeline/stages/sensitivity.py
      - pipeline/stats.py
    outs:
      - ${out}/sensitivity.parquet
      - ${out}/sensitivity_objects.parquet

  grounding:
    cmd: python -m pipeline stages=grounding
    params: [cases.path, prompt, model, grounding.truncate, grounding.chat, grounding.acts]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - pipeline/grounding/acts.py
      - pipeline/grounding/cases.py
      - pipeline/grounding/meetup.py
      - pipeline/grounding/perplexity.py
      - pipeline/grounding/turns.py
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/stages/grounding.py
      - pipeline/stats.py
    outs:
      - ${out}/grounding.parquet

  correlate:
    cmd: python -m pipeline stages=correlate
    params: [domain, rsa.speaker, rsa.alpha, rsa.depth, rsa.cost, rsa.prior]
    deps:
      - ${out}/objects.parquet
      - ${out}/trials.parquet
      - ${out}/llm_scores.parquet
      - ${out}/rsa_scores.parquet
      - ${out}/sensitivity.parquet
      - ${out}/sensitivity_objects.parquet
      - ${out}/grounding.parquet
      - conf/domain/${domain}.yaml
      - pipeline/grounding/cases.py
      - pipeline/grounding/perplexity.py
      - pipeline/io/archives.py
      - pipeline/io/artifacts.py
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/reference/choices.py
      - pipeline/reference/corpus.py
      - pipeline/reference/correlation.py
      - pipeline/reference/design.py
      - pipeline/reference/domain.py
      - pipeline/reference/fitting.py
      - pipeline/reference/games.py
      - pipeline/reference/meaning.py
      - pipeline/reference/pairs.py
      - pipeline/reference/people.py
      - pipeline/reference/profile.py
      - pipeline/reference/prompts.py
      - pipeline/reference/reading.py
      - pipeline/reference/scenes.py
      - pipeline/reference/sensitivity.py
      - pipeline/reference/speakers.py
      - pipeline/reference/stimuli.py
      - pipeline/reference/tuna.py
      - pipeline/reference/wording.py
      - pipeline/report/figures.py
      - pipeline/report/findings.py
      - pipeline/report/layout.py
      - pipeline/report/metrics.py
      - pipeline/report/page.py
      - pipeline/report/summary.py
      - pipeline/report/tables.py
      - pipeline/report/templates
      - pipeline/report/thesis_figures.py
      - pipeline/report/values.py
      - pipeline/rsa.py
      - pipeline/stages/correlate.py
      - pipeline/stages/scenes.py
      - pipeline/stats.py
    outs:
      - ${out}/plots: {cache: false}
      - ${out}/report.html
      - ${out}/figures
      - ${out}/tables
      - ${out}/units.parquet
      - ${out}/run.json
    metrics:
      - ${out}/metrics.json: {cache: false}

plots:
  - Games by PCC:
      x: correlation
      y:
        outputs/plots/histograms.csv: [pcc_logic, pcc_topk, pcc_all]
  - Games by SRCC:
      x: correlation
      y:
        outputs/plots/histograms.csv: [srcc_logic, srcc_topk, srcc_all]
  - Model against RSA:
      template: scatter
      x: prob
      y: {outputs/plots/scatter.csv: logprob_open}
  - Context sensitivity:
      template: bar_horizontal
      x: probability
      y: {outputs/plots/sensitivity.csv: attribute}
  - Grounding:
      template: bar_horizontal
      x: won
      y: {outputs/plots/grounding.csv: phenomenon}
