# Written by `pragmeter dvc` from the stages' declarations. Checksum: 8c97a1bb
# Run it with: dvc repro studies/grounding/dvc.yaml
vars: [../../params.yaml]

stages:
  grounding:
    desc: Compare the perplexity of right and wrong dialogue turns.
    wdir: ../..
    cmd: python -m pipeline stages=grounding grounding.acts=false
      "out=${out}/grounding/base"
    params: [cases.path, encoding, prompt, grounding.rooms, model,
          grounding.truncate, grounding.chat, grounding.perplexity]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/base/grounding.parquet

  grounding_prompt:
    desc: Ask the model which dialogue turn fits.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_prompt "out=${out}/grounding/base"
    params: [cases.path, encoding, prompt, grounding.rooms, model,
          grounding.truncate]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/base/grounding_prompt.parquet

  grounding_embedding:
    desc: Measure distances between versions of a dialogue.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_embedding
      "out=${out}/grounding/base"
    params: [cases.path, encoding, prompt, grounding.rooms, model, seed,
          embedding, grounding.truncate]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/base/grounding_embedding.parquet

  grounding_finetune:
    desc: Train an adapter on whole dialogues.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_finetune
      "out=${out}/grounding/dialogue"
    params: [cases.path, encoding, prompt, model, seed, training]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/dialogue/dialogue_adapter
      - ${out}/grounding/dialogue/grounding_finetune.parquet

  grounding_reward:
    foreach: [reward, dpo, bounded]
    do:
      desc: Train an adapter on right and wrong turns.
      wdir: ../..
      cmd: python -m pipeline stages=grounding_reward reward.objective=${item}
        "out=${out}/grounding/${item}"
      params: [cases.path, pairs.path, encoding, prompt, grounding.rooms, model,
            grounding.truncate, grounding.chat, seed, training, reward]
      deps:
        - ${cases.path}
        - ${pairs.path}
        - conf/prompt/${prompt}.yaml
        - conf/model/${model}.yaml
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
        - ${out}/grounding/${item}/reward_adapter
        - ${out}/grounding/${item}/grounding_reward.parquet

  grounding_reward_after_finetune:
    desc: Train an adapter on right and wrong turns.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_reward
      "model.adapter=${out}/grounding/dialogue/dialogue_adapter"
      reward.objective=reward "out=${out}/grounding/dialogue_reward"
    params: [cases.path, pairs.path, encoding, prompt, grounding.rooms, model,
          grounding.truncate, grounding.chat, seed, training, reward]
    deps:
      - ${out}/grounding/dialogue/dialogue_adapter
      - ${cases.path}
      - ${pairs.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/dialogue_reward/reward_adapter
      - ${out}/grounding/dialogue_reward/grounding_reward.parquet

  grounding_trained:
    foreach:
      dialogue: dialogue_adapter
      reward: reward_adapter
      dpo: reward_adapter
      bounded: reward_adapter
      dialogue_reward: reward_adapter
    do:
      desc: Compare the perplexity of right and wrong dialogue turns.
      wdir: ../..
      cmd: python -m pipeline stages=grounding
        "model.adapter=${out}/grounding/${key}/${item}" grounding.acts=false
        "out=${out}/grounding/${key}"
      params: [cases.path, encoding, prompt, grounding.rooms, model,
            grounding.truncate, grounding.chat, grounding.perplexity]
      deps:
        - ${out}/grounding/${key}/${item}
        - ${cases.path}
        - conf/prompt/${prompt}.yaml
        - conf/model/${model}.yaml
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
        - ${out}/grounding/${key}/grounding.parquet

  grounding_embedding_finetuned:
    desc: Measure distances between versions of a dialogue.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_embedding
      "model.adapter=${out}/grounding/dialogue/dialogue_adapter"
      "out=${out}/grounding/dialogue"
    params: [cases.path, encoding, prompt, grounding.rooms, model, seed,
          embedding, grounding.truncate]
    deps:
      - ${out}/grounding/dialogue/dialogue_adapter
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/dialogue/grounding_embedding.parquet

  grounding_acts:
    desc: Train a tagger of grounding acts, and tag the cases.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_acts "out=${out}/grounding/acts"
    params: [cases.path, encoding, prompt, grounding.rooms, tagger, seed,
          tagger_training, grounding.rare_acts]
    deps:
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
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
      - ${out}/grounding/acts/grounding_acts.parquet
      - ${out}/grounding/acts/case_acts.parquet

  grounding_with_acts:
    desc: Compare the perplexity of right and wrong dialogue turns.
    wdir: ../..
    cmd: python -m pipeline stages=grounding grounding.acts=true
      "out=${out}/grounding/acts"
    params: [cases.path, encoding, prompt, grounding.rooms, model,
          grounding.truncate, grounding.chat, grounding.perplexity]
    deps:
      - ${out}/grounding/acts/case_acts.parquet
      - ${cases.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${model}.yaml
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
      - ${out}/grounding/acts/grounding.parquet

  grounding_report:
    desc: Write the grounding study's metrics and report.
    wdir: ../..
    cmd: python -m pipeline stages=grounding_report "out=${out}/grounding"
    params: [cases.path, encoding]
    deps:
      - ${out}/grounding/base/grounding.parquet
      - ${out}/grounding/base/grounding_prompt.parquet
      - ${out}/grounding/base/grounding_embedding.parquet
      - ${out}/grounding/dialogue/grounding_finetune.parquet
      - ${out}/grounding/reward/grounding_reward.parquet
      - ${out}/grounding/dpo/grounding_reward.parquet
      - ${out}/grounding/bounded/grounding_reward.parquet
      - ${out}/grounding/dialogue_reward/grounding_reward.parquet
      - ${out}/grounding/dialogue/grounding.parquet
      - ${out}/grounding/reward/grounding.parquet
      - ${out}/grounding/dpo/grounding.parquet
      - ${out}/grounding/bounded/grounding.parquet
      - ${out}/grounding/dialogue_reward/grounding.parquet
      - ${out}/grounding/dialogue/grounding_embedding.parquet
      - ${out}/grounding/acts/grounding_acts.parquet
      - ${out}/grounding/acts/grounding.parquet
      - ${cases.path}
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
      - ${out}/grounding/grounding_report
    metrics:
      - ${out}/grounding/grounding_metrics.json: {cache: false}
