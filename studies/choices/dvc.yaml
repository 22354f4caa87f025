# Written by `pragmeter dvc` from the stages' declarations. Checksum: a077e3f1
# Run it with: dvc repro studies/choices/dvc.yaml
vars: [../../params.yaml]

stages:
  choices:
    desc: Have the model choose among each item's options, and write a report.
    wdir: ../..
    cmd: python -m pipeline stages=choices "out=${out}/choices"
    params: [choices.path, choices.answers, encoding, model, seed,
          choices.methods, choices.items, choices.orders, choices.prompt,
          choices.authors_prompts, choices.join]
    deps:
      - ${choices.path}
      - ${choices.answers}
      - conf/model/${model}.yaml
      - pipeline/choices
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/choices/choices.parquet
      - ${out}/choices/choices_asked.parquet
      - ${out}/choices/choices_report
    metrics:
      - ${out}/choices/choices_metrics.json: {cache: false}
