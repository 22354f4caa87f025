# Written by `pragmeter dvc` from the stages' declarations. Checksum: 2d2184fe
# Run it with: dvc repro studies/flowers/dvc.yaml
vars: [../../params.yaml]

stages:
  flowers_humans:
    desc: Read the games that people played.
    wdir: ../..
    cmd: python -m pipeline stages=flowers_humans "out=${out}/flowers"
    params: [flowers.path, encoding]
    deps:
      - ${flowers.path}
      - pipeline/collect
      - pipeline/flowers
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/flowers/flowers_humans.parquet
      - ${out}/flowers/flowers_humans.json

  flowers_train:
    matrix:
      payoff: [individual, shared]
      language: [true, false]
      seed: [0, 1, 2]
    desc: Train agents to play the flowers game.
    wdir: ../..
    cmd: python -m pipeline stages=flowers_train flowers.payoff=${item.payoff}
      flowers.language=${item.language} seed=${item.seed}
      "out=${out}/flowers/agents-${item.payoff}-${item.language}-${item.seed}"
    params: [flowers.players, flowers.flowers, flowers.rounds, agents]
    deps:
      - pipeline/collect
      - pipeline/flowers
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/flowers/agents-${item.payoff}-${item.language}-${item.seed}/flowers_train.parquet
      - ${out}/flowers/agents-${item.payoff}-${item.language}-${item.seed}/flowers_train.json
      - ${out}/flowers/agents-${item.payoff}-${item.language}-${item.seed}/flowers_agents.safetensors

  flowers_llm:
    matrix:
      payoff: [individual, shared]
      language: [true, false]
    desc: Have the model play the flowers game.
    wdir: ../..
    cmd: python -m pipeline stages=flowers_llm flowers.payoff=${item.payoff}
      flowers.language=${item.language}
      "out=${out}/flowers/llm-${item.payoff}-${item.language}"
    params: [flowers.players, flowers.flowers, flowers.rounds, seed, prompt,
          model, players]
    deps:
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - pipeline/collect
      - pipeline/flowers
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/flowers/llm-${item.payoff}-${item.language}/flowers_llm.parquet
      - ${out}/flowers/llm-${item.payoff}-${item.language}/flowers_transcript.txt

  flowers_partner:
    desc: Have the model play beside scripts that tell the truth.
    wdir: ../..
    cmd: python -m pipeline stages=flowers_partner "out=${out}/flowers"
    params: [flowers.players, flowers.flowers, flowers.rounds, flowers.payoff,
          seed, prompt, model, players]
    deps:
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
      - pipeline/collect
      - pipeline/flowers
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/flowers/flowers_partner.parquet

  flowers_report:
    desc: Write the flowers study's metrics and report.
    wdir: ../..
    cmd: python -m pipeline stages=flowers_report "out=${out}/flowers"
    params: [flowers.players, flowers.flowers, flowers.rounds, agents, players]
    deps:
      - ${out}/flowers/flowers_humans.parquet
      - ${out}/flowers/agents-individual-true-0/flowers_train.parquet
      - ${out}/flowers/agents-individual-true-1/flowers_train.parquet
      - ${out}/flowers/agents-individual-true-2/flowers_train.parquet
      - ${out}/flowers/agents-individual-false-0/flowers_train.parquet
      - ${out}/flowers/agents-individual-false-1/flowers_train.parquet
      - ${out}/flowers/agents-individual-false-2/flowers_train.parquet
      - ${out}/flowers/agents-shared-true-0/flowers_train.parquet
      - ${out}/flowers/agents-shared-true-1/flowers_train.parquet
      - ${out}/flowers/agents-shared-true-2/flowers_train.parquet
      - ${out}/flowers/agents-shared-false-0/flowers_train.parquet
      - ${out}/flowers/agents-shared-false-1/flowers_train.parquet
      - ${out}/flowers/agents-shared-false-2/flowers_train.parquet
      - ${out}/flowers/llm-individual-true/flowers_llm.parquet
      - ${out}/flowers/llm-individual-false/flowers_llm.parquet
      - ${out}/flowers/llm-shared-true/flowers_llm.parquet
      - ${out}/flowers/llm-shared-false/flowers_llm.parquet
      - ${out}/flowers/flowers_partner.parquet
      - pipeline/collect
      - pipeline/flowers
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/flowers/flowers_report
    metrics:
      - ${out}/flowers/flowers_metrics.json: {cache: false}
