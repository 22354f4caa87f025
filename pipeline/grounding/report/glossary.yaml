# This study's terms and papers. pipeline/report/glossary.yaml explains the format.
title: Conversational grounding
position: 2
terms:
  anaphora:
    means: Cases in which a word such as "it" or "there" points back to something said earlier.
  bits per byte:
    means: >-
      The model's surprise for each byte of a response. It compares across models that split text
      differently.
  both orders:
    means: The share of cases that are right whichever response is listed first.
  cancel:
    means: Cases in which a speaker takes back something that they said.
  case:
    means: A dialogue with two possible next responses, one correct and one wrong.
  context adds:
    means: The share of cases won, minus the share won when the dialogue is removed.
  D1 to D4:
    found_by: D[1-4]
    means: >-
      Four versions of a dialogue. D1 holds the phenomenon, D2 says the same without it, D3 rewords
      D2, and D4 changes what D2 says.
  DPO:
    means: >-
      Direct preference optimisation (Rafailov et al., 2023). Training that raises the correct
      response's probability against the wrong one's, measured from the model that it started with.
  embedding:
    means: >-
      The list of numbers that stands for a text inside a model. Texts that it treats alike lie
      close together.
  F1:
    found_by: (?:macro-)?F1|macro
    means: >-
      A score from 0 to 1 that is high only if a label is both seldom missed and seldom given
      wrongly. Macro-F1 is its mean over the labels.
  grounding:
    means: >-
      How people in a conversation build up, check and correct what they both take to be understood.
  grounding act:
    found_by: acts?
    means: >-
      What a turn does for shared understanding. It may start or continue a point, acknowledge one
      (ack), use it, repeat it back, correct it (repair), cancel it, or request (req) an
      acknowledgement or a correction.
  margin:
    found_by: margin (?:is in|added|change|before|after)
    means: >-
      How much likelier the model finds the correct response than the wrong one, in log-probability
      for each token.
  order averaged:
    means: >-
      The share of cases in which the correct response is the likelier pick, on average over the two
      orders.
  perplexity:
    means: >-
      How surprised the model is by a text, for each word or piece of a word. Lower is less
      surprised, and 1 is the least.
  phenomenon:
    found_by: phenomenon|phenomena
    means: The kind of conversational move that a case tests.
  picks first:
    means: >-
      The share of answers that pick whichever response is listed first. With no such bias it is
      0.5.
  reference ambiguity:
    means: Cases in which a description could mean several things, so the listener should ask which.
  repair:
    means: Cases in which a speaker corrects something said earlier.
  request repair:
    means: >-
      Cases in which the listener asks for something to be made clear, by an open question or a
      yes/no one.
  reward:
    means: >-
      Training that makes the correct response of each pair likelier, and the wrong one less likely.
  tagger:
    means: A small model that is trained to label what each turn of a dialogue does.
  twins:
    found_by: twins?
    means: >-
      Two cases with the same two responses, whose dialogues differ so that each response is correct
      in one. Only a model that reads the dialogue can win both.
  V:
    means: >-
      How much a change of meaning moves a dialogue inside the model, against how much a mere
      rewording does: |d(D2, D1) − d(D2, D4)| / |d(D2, D1) − d(D2, D3)|, where d is distance. The
      paper takes higher to be better.
  variant:
    means: One version of the model, such as the original (base) or the model after some training.

papers:
  - found_by: Ilinykh|Meetup
    citation: >-
      Nikolai Ilinykh, Sina Zarrieß and David Schlangen (2019). Meet up! A corpus of joint activity
      dialogues in a visual environment. Proceedings of the 23rd Workshop on the Semantics and
      Pragmatics of Dialogue.
  - found_by: Mohapatra
    citation: >-
      Biswesh Mohapatra, Manav Nitin Kapadnis, Laurent Romary and Justine Cassell (2024). Evaluating
      the effectiveness of large language models in establishing conversational grounding.
      Proceedings of the 2024 Conference on Empirical Methods in Natural Language Processing,
      9767–9781.
  - found_by: Rafailov
    citation: >-
      Rafael Rafailov, Archit Sharma, Eric Mitchell, Stefano Ermon, Christopher D. Manning and
      Chelsea Finn (2023). Direct preference optimization: Your language model is secretly a reward
      model. arXiv:2305.18290.
