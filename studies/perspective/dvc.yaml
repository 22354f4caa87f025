# dvc repro studies/perspective/dvc.yaml
# tests/test_dvc.py holds each stage against the code.
vars: [../../params.yaml]

stages:
  perspective_scenes:
    wdir: ../..
    cmd: python -m pipeline stages=perspective_scenes "out=${out}/perspective"
    params: [perspective, rooms.path, seed]
    deps:
      - ${rooms.path}
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/perspective/furniture.py
      - pipeline/perspective/generate.py
      - pipeline/perspective/geometry.py
      - pipeline/perspective/layouts.py
      - pipeline/perspective/meshes.py
      - pipeline/perspective/pictures.py
      - pipeline/perspective/rooms.py
      - pipeline/perspective/scenes.py
      - pipeline/perspective/settings.py
      - pipeline/perspective/shapes.py
      - pipeline/perspective/world.py
      - pipeline/stages/paths.py
      - pipeline/stages/perspective_scenes.py
      - pipeline/train/plan.py
    outs:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images

  perspective_adversary:
    wdir: ../..
    cmd: python -m pipeline stages=perspective_adversary "out=${out}/perspective"
    params: [perspective, rooms.path, seed, prompt, speaker_model, listener_model, play.max_tokens, play.answers,
      adversary]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${rooms.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - conf/model/${listener_model}.yaml
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/perspective/adversary.py
      - pipeline/perspective/furniture.py
      - pipeline/perspective/generate.py
      - pipeline/perspective/geometric.py
      - pipeline/perspective/geometry.py
      - pipeline/perspective/labels.py
      - pipeline/perspective/language.py
      - pipeline/perspective/layouts.py
      - pipeline/perspective/meaning.py
      - pipeline/perspective/meshes.py
      - pipeline/perspective/people.py
      - pipeline/perspective/pictures.py
      - pipeline/perspective/placing.py
      - pipeline/perspective/players.py
      - pipeline/perspective/rooms.py
      - pipeline/perspective/scenes.py
      - pipeline/perspective/settings.py
      - pipeline/perspective/shapes.py
      - pipeline/perspective/world.py
      - pipeline/rsa.py
      - pipeline/stages/paths.py
      - pipeline/stages/perspective.py
      - pipeline/stages/perspective_adversary.py
      - pipeline/stages/perspective_scenes.py
      - pipeline/stats.py
      - pipeline/train/loop.py
      - pipeline/train/plan.py
    outs:
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_adversary_images
      - ${out}/perspective/perspective_adversary.safetensors

  perspective_play:
    wdir: ../..
    cmd: python -m pipeline stages=perspective_play "out=${out}/perspective"
    params: [seed, prompt, speaker_model, listener_model, play.max_tokens, play.answers, people.path, labeller,
      play.listeners, play.split, play.model_scenes, play.labels, play.speakers, play.placements]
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
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/perspective/geometric.py
      - pipeline/perspective/geometry.py
      - pipeline/perspective/labels.py
      - pipeline/perspective/language.py
      - pipeline/perspective/meaning.py
      - pipeline/perspective/people.py
      - pipeline/perspective/players.py
      - pipeline/perspective/scenes.py
      - pipeline/perspective/settings.py
      - pipeline/rsa.py
      - pipeline/stages/perspective.py
      - pipeline/stages/perspective_play.py
      - pipeline/train/plan.py
    outs:
      - ${out}/perspective/perspective_games.parquet

  perspective_people:
    wdir: ../..
    cmd: python -m pipeline stages=perspective_people "out=${out}/perspective"
    params: [seed, prompt, speaker_model, people.path, play.split, play.model_scenes, play.max_tokens, play.speakers,
      play.placements]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_adversary_images
      - ${people.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/perspective/geometric.py
      - pipeline/perspective/geometry.py
      - pipeline/perspective/labels.py
      - pipeline/perspective/language.py
      - pipeline/perspective/meaning.py
      - pipeline/perspective/people.py
      - pipeline/perspective/players.py
      - pipeline/perspective/scenes.py
      - pipeline/perspective/settings.py
      - pipeline/report/figures.py
      - pipeline/report/layout.py
      - pipeline/report/people_page.py
      - pipeline/report/tables.py
      - pipeline/report/templates
      - pipeline/report/values.py
      - pipeline/rsa.py
      - pipeline/stages/perspective.py
      - pipeline/stages/perspective_people.py
      - pipeline/stats.py
      - pipeline/train/plan.py
    outs:
      - ${out}/perspective/perspective_people

  perspective_learn:
    wdir: ../..
    cmd: python -m pipeline stages=perspective_learn "out=${out}/perspective"
    params: [seed, prompt, speaker_model, listener_model, play.max_tokens, play.answers, people.path, labeller,
      play.listeners, play.split, play.model_scenes, play.labels, learning]
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${people.path}
      - conf/prompt/${prompt}.yaml
      - conf/model/${speaker_model}.yaml
      - conf/model/${listener_model}.yaml
      - conf/model/${labeller}.yaml
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/perspective/geometric.py
      - pipeline/perspective/geometry.py
      - pipeline/perspective/labels.py
      - pipeline/perspective/language.py
      - pipeline/perspective/learning.py
      - pipeline/perspective/meaning.py
      - pipeline/perspective/objectives.py
      - pipeline/perspective/people.py
      - pipeline/perspective/players.py
      - pipeline/perspective/scenes.py
      - pipeline/perspective/settings.py
      - pipeline/rsa.py
      - pipeline/stages/perspective.py
      - pipeline/stages/perspective_learn.py
      - pipeline/train/loop.py
      - pipeline/train/lora.py
      - pipeline/train/plan.py
    outs:
      - ${out}/perspective/speaker_adapter
      - ${out}/perspective/perspective_learning.parquet

  perspective_report:
    wdir: ../..
    cmd: python -m pipeline stages=perspective_report "out=${out}/perspective"
    deps:
      - ${out}/perspective/perspective_scenes.parquet
      - ${out}/perspective/perspective_images
      - ${out}/perspective/perspective_adversary.parquet
      - ${out}/perspective/perspective_games.parquet
      - ${out}/perspective/perspective_learning.parquet
      - pipeline/io/artifacts.py
      - pipeline/io/files.py
      - pipeline/io/limits.py
      - pipeline/io/rows.py
      - pipeline/io/tables.py
      - pipeline/io/workbooks.py
      - pipeline/lm
      - pipeline/perspective/geometric.py
      - pipeline/perspective/geometry.py
      - pipeline/perspective/labels.py
      - pipeline/perspective/language.py
      - pipeline/perspective/meaning.py
      - pipeline/perspective/people.py
      - pipeline/perspective/players.py
      - pipeline/perspective/scenes.py
      - pipeline/perspective/settings.py
      - pipeline/report/figures.py
      - pipeline/report/layout.py
      - pipeline/report/perspective_page.py
      - pipeline/report/perspective_study.py
      - pipeline/report/tables.py
      - pipeline/report/templates
      - pipeline/report/values.py
      - pipeline/rsa.py
      - pipeline/stages/perspective_report.py
      - pipeline/stages/study.py
      - pipeline/stats.py
      - pipeline/train/plan.py
    outs:
      - ${out}/perspective/perspective_report
    metrics:
      - ${out}/perspective/perspective_metrics.json: {cache: false}
