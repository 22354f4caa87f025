# The settings of `dvc repro`, and the defaults of `pragmeter KEY=VALUE`. docs/settings.md explains each.

# Options of conf/model/, conf/domain/ and conf/prompt/
model: smollm2-135m
judge: smollm2-135m  # for the prompt-based meaning function
domain: furniture
prompt: default

seed: 0
out: outputs

corpus:
  path: data/scenes  # generated; `make data` fetches data/tuna.zip
cases:
  path: data/cases.csv  # generated; `make data` fetches data/meetup

utterances:
  sources: [logic, topk]
  beams: {a: 60, the: 20}
  max_tokens: 16
  wordings: [plain]
  orders: 1

rsa:
  meanings: [rule]  # rule, prompt
  rule: wide  # wide, thesis
  shots: 3  # 3, 6
  threshold: null
  speaker: rsa  # rsa, ibr
  alpha: 1.0
  depth: 1
  cost: characters  # characters, words, none
  prior: null

sensitivity:
  repeats: 2  # pairs for each attribute and position: 48 in all for furniture
  wordings: [plain]  # plain, friend, game
  orders: 1
  mode: auto  # score, sample; auto samples only where it cannot score
  samples: 10
  temperature: 1.0

grounding:
  truncate: false
  chat: false

# Nothing below changes a result, so editing it reruns nothing.
cache:
  dir: .cache/pragmeter
compute:
  device: auto  # cpu, cuda, cuda:1, mps
  threads: null
  pass_tokens: 384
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
  meetup: https://github.com/biswesh456/LLM-Grounding-Study
  meetup_commit: a1f139c5973b70286ea03bad7fc3d432b09d8b45
