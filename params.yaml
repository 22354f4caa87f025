# The settings of `dvc repro`, and the defaults of `pragmeter KEY=VALUE`. docs/settings.md explains each.

# Options of conf/model/, conf/domain/, conf/prompt/ and conf/conversations/
model: smollm2-135m
judge: smollm2-135m  # for the prompt-based meaning function
tagger: t5-small  # of grounding acts
speaker_model: smolvlm-256m  # this and the next two: the perspective study
listener_model: smolvlm-256m
labeller: smollm2-135m
domain: furniture
prompt: default
conversations: default  # none restores the defaults of version 0.1.0

plugins: []  # Python files of your own; after a change to this list, run `pragmeter dvc`
seed: 0
out: outputs
encoding: null  # of your files that are not Unicode, such as windows-1251

corpus:
  path: data/scenes  # generated; or a table, or data/tuna.zip from `pragmeter stages=download`
  attributes: null  # the columns of a table that describe an object, such as [type, colour]
responses:
  path: data/empty/responses.csv  # your participants' answers; this table has no rows
  conditions: null  # the factors that make a condition, such as [contrast, set_size]
cases:
  path: data/cases.csv  # generated; or your own table, or data/meetup
  answers: data/empty/turns.csv  # the turns that people chose
picks:  # people as listeners
  path: data/empty/picks.csv  # the objects that they picked
  speakers: [people, model]  # whose descriptions `pragmeter serve pick` shows

utterances:
  sources: [logic, topk]
  path: data/utterances.csv  # your own; this one has no rows
  beams: {a: auto, the: auto}  # or widths; auto is 12 and 4, or 60 and 20 with no conversation
  max_tokens: 16
  wordings: auto  # or a list: pictures, partner, numbered, plain, friend, game
  orders: 1

rsa:
  meanings: [rule]  # rule, prompt
  rule: wide  # wide, thesis
  shots: 3  # 0, 3, 6
  threshold: null
  speaker: rsa  # rsa, ibr
  alpha: 1.0
  depth: 1
  cost: characters  # characters, words, none
  prior: null

describe:
  scenes: null  # of each condition; null for all
  samples: 10  # of each scene, from a model that gives no probabilities
fit:
  speakers: null  # or a list, such as [rsa, continuous]; null for all
  folds: 5
  typicality: data/empty/typicality.csv  # this and the next: your own norms
  costs: data/empty/costs.csv

sensitivity:
  repeats: 2  # pairs for each attribute and position: 48 in all for furniture
  wordings: auto  # as above; the ladder takes those that are conversations
  orders: 1
  mode: auto  # score, sample; auto samples only where it cannot score
  samples: 10
  temperature: 1.0

ladder:
  rungs: [three]  # three, degen, six
  pairs: 18  # on each version of a rung
  examples: 6  # that say only what is needed
  samples: 4  # free descriptions of each scene
  listener: literal  # literal, model; it reranks the model's descriptions
  listener_weight: 5
  margin: 0.1  # a smaller sensitivity counts as none
calibration:  # of the two adapters that +experiment=calibration trains
  rank: 8
  alpha: 16
  learning_rate: 1.0e-3
  weight_decay: 0.01
  pairs: 400
  epochs: 1
  batch: 4  # pairs
  max_tokens: null

grounding:
  truncate: false
  chat: false
  acts: false
  perplexity: response  # response, whole
  rooms: paper  # paper, authors, last; this and the next: the Meetup release only
  rare_acts: true

# The grounding study: docs/grounding.md
pairs:
  path: data/pairs.csv  # generated
embedding:
  context: excerpt  # excerpt, full, in_dialogue
  distance: euclidean  # euclidean, cosine
training:
  rank: 8
  alpha: 16
  learning_rate: 5.0e-4
  weight_decay: 0.01
  epochs: 2
  batch: 4
  max_tokens: auto  # auto stops on validation data; or a cap over all epochs, or null for none
reward:
  objective: bounded  # bounded, reward, dpo
  correct_weight: 4
  wrong_weight: 0.5
  margin_weight: 60
  beta: 0.1
tagger_training:
  rank: 8
  alpha: 16
  learning_rate: 2.0e-3
  weight_decay: 0.01
  epochs: 3
  batch: 16
  max_tokens: auto

# The flowers study: docs/flowers.md
flowers:
  path: data/flowers  # from `pragmeter stages=download`
  payoff: shared  # shared, individual
  language: true
  players: 3
  flowers: 6
  rounds: 1
agents:
  design: own  # own, paper
  steps: 1400
  batch: 64
  optimiser: muon  # muon, adam
  learning_rate: 3.0e-3
  decay: true
  entropy: {individual_language: 1.5, shared_language: 1.5, individual_silent: team, shared_silent: 1.0}
  test_deals: 5000
players:
  games: 3
  trials: 24
  window: 2
  max_tokens: 24
  temperature: 0.7
  moves: auto  # auto, text
live:  # games of `pragmeter serve flowers`
  conditions: null  # null for that of flowers.payoff and flowers.language; all, or a list
  trials: 24
  seconds: 180
  feedback_seconds: 20
  model_seats: []  # such as [3]
  model_messages: 3  # the most in a trial

# The perspective study: docs/perspective.md
perspective:
  scenes: 200
  pixels: 512
  yaw: [0, 180]  # or one angle
  validation: 0.2  # this and the next: shares of the scenes; the rest are for training
  test: 0.6
rooms:
  path: data/rooms  # your own meshes; this table has no rows, so rooms are generated
people:
  path: data/people.csv  # or the folder of the files that people saved; this one has no rows
adversary:
  speaker: egocentric
  listener: egocentric
  layouts: 500
  steps: 700
  batch: 8
  samples: 16
  learning_rate: 3.0e-3
fresh:
  layouts: 150  # on which the saved adversary is tested
play:
  speakers: [model, modular, perspective, egocentric, rsa]  # also people
  listeners: [model, perspective, egocentric, random]  # also people
  placements: [random, adversarial]
  split: test
  model_scenes: 30  # layouts that a model or a person plays; null for all
  max_tokens: 40
  answers: auto  # auto, text
  labels: rules  # rules, model
learning:
  objective: preference  # contrastive, successes, positives, preference, imitation
  listener: model
  teacher: people  # whom imitation follows
  temperature: 1.0
  clip: 0.2
  rank: 8
  alpha: 16
  learning_rate: 2.0e-4
  weight_decay: 0.01
  epochs: 2
  batch: 4
small_speaker:
  listener: egocentric  # egocentric, perspective
  objectives: [contrastive, successes, positives, preference, imitation]
  layouts: 150
  games: 2000  # of each round
  rounds: 4
  learning_rate: 1.0e-3

# Forced-choice experiments: docs/choices.md
choices:
  path: data/examples/choices.csv  # model-written; or your own table, data/hu or data/franke
  answers: data/empty/choices.csv  # a row for each answer of a person, in place of any counts
  methods: [label, written, summed, per_token]
  items: null  # the most of each set; null for all
  orders: null  # of each item's options; null for all, which balances them
  prompt: "{context}\nChoose one option, and reply with its {label} only.\n{options}"
  authors_prompts: false  # those of Hu et al., in place of the prompt above
  join: moved  # moved, as_written: a space that ends a prompt
  hu: data/hu  # this and the next: where the scorecard looks for the published sets
  franke: data/franke

# The scorecard: docs/scorecard.md
scorecard:
  items: 50  # the most of each set of items; null for all

# People taking part through a link: docs/serving.md
serve:
  host: 127.0.0.1
  port: 8000
  dir: answers  # platform ids go into answers_private
  consent: null  # this and the next two: your own Markdown files
  instructions: null
  debrief: null
  question: null
  trials: 60  # the most for one person; null for all
  practice: true  # false, or the names of your own items
  checks: 2  # or the names of your own items
  may_fail: 1  # of those checks
  id_parameter: PROLIFIC_PID
  anonymous: true  # whether a link without an id works
  code: null  # the completion code; null makes one up
  return_url: null
  abandon_minutes: 30
  wait_minutes: 10  # this and the next: games
  absent_seconds: 60

# Nothing below changes a result, so editing it reruns nothing.
cache:
  dir: .cache/pragmeter
compute:
  device: auto  # cpu, cuda, cuda:1, mps
  threads: null
  pass_tokens: 384
  device_map: null  # auto spreads a transformers model over cards, memory and disk
  max_memory: null  # such as {0: 20GiB, cpu: 60GiB}
  gpu_layers: 0  # llama.cpp; -1 is all
  workers: 0  # Ray actors
  ray_address: null
  concurrency: 4  # this and the next two: chat servers
  timeout: 120
  retries: 5

compare:
  runs: []

download:
  tuna: http://www.abdn.ac.uk/ncs/documents/corpus.zip
  tuna_mirror: https://github.com/ThiagoCF05/EACH-GRE
  tuna_commit: c1dbe1863db8f4a0a668a72532e3328e92ae1307
  meetup: https://github.com/biswesh456/LLM-Grounding-Study
  meetup_commit: a1f139c5973b70286ea03bad7fc3d432b09d8b45
  degen: https://github.com/thegricean/RE_production
  degen_commit: 435419e7c68dd58fc1082602365a1a05e587aafd
  flowers: https://github.com/vboyce/AA-flowers
  flowers_commit: e43b8d1c4e8f9da8130351e5c00d51b63c889410
  hu: https://github.com/jennhu/lm-pragmatics
  hu_commit: 9fd4be5c0e43162c9d6e09b6024cc000e40b3398
  franke: https://github.com/CogSciPrag/LLM-distPred-refGames
  franke_commit: 3ec56f9c142fd4cc28e087e3aa27181bd9ccf85f
