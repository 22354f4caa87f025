# Written by `pragmeter dvc` from the stages' declarations. Checksum: 7206ff96
# Run it with: dvc repro studies/perspective/dvc.yaml
vars: [../../params.yaml]

stages:
  perspective_scenes:
    desc: Make 3D scenes with two agents and three balls.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_scenes "out=${out}/perspective"
    params: [rooms.path, perspective, encoding, seed]
    deps:
      - ${rooms.path}
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images

  perspective_adversary:
    desc: Train a policy that places the balls against a pair.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_adversary
      "out=${out}/perspective"
    params: [rooms.path, perspective, encoding, seed, prompt, speaker_model,
          listener_model, play.max_tokens, play.answers, adversary]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${rooms.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - conf/model/${listener_model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_adversary_images
      - ${out}/perspective/perspective_adversary.safetensors

  perspective_fresh:
    desc: Test the saved adversary on layouts that nothing was chosen on.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_fresh "out=${out}/perspective"
    params: [rooms.path, perspective, encoding, seed, prompt, speaker_model,
          listener_model, play.max_tokens, play.answers, adversary, fresh]
    deps:
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_adversary.safetensors
      - ${rooms.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - conf/model/${listener_model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_fresh.parquet
      - ${out}/perspective/perspective_fresh_images

  perspective_play:
    desc: Pair every speaker with every listener.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_play "out=${out}/perspective"
    params: [people.path, seed, prompt, speaker_model, listener_model,
          play.max_tokens, play.answers, encoding, labeller, play.listeners,
          play.split, play.model_scenes, play.labels, play.speakers,
          play.placements]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_adversary_images
      - ${people.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - conf/model/${listener_model}.yaml
      - conf/model/${labeller}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_games.parquet

  perspective_people:
    desc: Write the pages on which people describe and click.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_people "out=${out}/perspective"
    params: [people.path, seed, prompt, speaker_model, encoding, play.speakers,
          play.placements, play.split, play.model_scenes, play.max_tokens,
          learning.temperature]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_adversary_images
      - ${people.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_people

  perspective_learn:
    desc: Train the speaker on its listener's choices.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_learn "out=${out}/perspective"
    params: [people.path, seed, prompt, speaker_model, listener_model,
          play.max_tokens, play.answers, encoding, labeller, play.listeners,
          play.split, play.model_scenes, play.labels, learning]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${people.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - conf/model/${listener_model}.yaml
      - conf/model/${labeller}.yaml
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/speaker_adapter
      - ${out}/perspective/perspective_learning.parquet

  perspective_small:
    desc: Train a small speaker on a listener's choices, with each objective.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_small "out=${out}/perspective"
    params: [rooms.path, perspective, encoding, seed, small_speaker,
          learning.clip, play.split]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${rooms.path}
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_small.parquet

  perspective_report:
    desc: Write the perspective study's metrics and report.
    wdir: ../..
    cmd: python -m pipeline stages=perspective_report "out=${out}/perspective"
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_fresh.parquet
      - ${out}/perspective/perspective_games.parquet
      - ${out}/perspective/perspective_learning.parquet
      - ${out}/perspective/perspective_small.parquet
      - pipeline/collect
      - pipeline/harness
      - pipeline/io
      - pipeline/lm
      - pipeline/perspective
      - pipeline/report
      - pipeline/rsa.py
      - pipeline/stats
      - pipeline/train
    outs:
      - ${out}/perspective/perspective_report
    metrics:
      - ${out}/perspective/perspective_metrics.json: {cache: false}
