"""Set a model's choice among three descriptions beside the RSA speaker's, with no pipeline.

python examples/score_by_hand.py [MODEL]
"""

import sys

from scipy.special import softmax

import pragmeter

objects = ["a blue square", "a blue circle", "a green square"]
utterances = ["the blue one", "the circle", "the square"]
truth = [[1, 1, 0], [0, 1, 0], [1, 0, 1]]  # [utterance, object]
target = 1

lm = pragmeter.load_model(sys.argv[1] if sys.argv[1:] else "smollm2-135m")
message = f"We both see {', '.join(objects)}. Ask me for {objects[target]}."
prompt = lm.prompt(message, prefill="Please give me ")
scores = lm.score([(prompt, utterance) for utterance in utterances], stop=True)

model = softmax([score.logprob_ended for score in scores])
rsa = pragmeter.rsa.speaker(truth)[:, target]
for utterance, by_model, by_rsa in zip(utterances, model, rsa, strict=True):
    print(f"{utterance:<14} model {by_model:.2f}   RSA {by_rsa:.2f}")
