# This study's terms and papers. pipeline/report/glossary.yaml explains the format.
title: Reference games
position: 1
terms:
  alpha:
    means: >-
      How strongly a speaker prefers descriptions that help the listener. At 0 it takes no account
      of the listener.
  attribute:
    means: A way in which objects differ, such as size or colour.
  candidates:
    found_by: candidates?
    means: The descriptions whose probabilities we score.
  ceiling:
    means: >-
      The highest value that a measure can be expected to reach. Near it, there is no room to see a
      rise.
  continuous RSA:
    means: >-
      RSA in which a word may fit an object well but not perfectly (Degen et al., 2020). A second
      word then makes the listener surer, even where the first is enough.
  cost:
    means: How much a speaker dislikes saying a description. Longer descriptions usually cost more.
  coverage:
    means: >-
      The share of the model's probability that falls on the descriptions that we score. When it is
      low, the model would mostly say something else.
  depth:
    means: >-
      How many rounds of reasoning about the other player a speaker makes. At 1, it imagines a
      literal listener.
  Dice:
    means: >-
      The overlap between the attributes of two descriptions, from 0 for none to 1 for the same
      ones.
  distractor:
    means: Any object in the scene other than the one to be described.
  Full Brevity:
    means: A rule that names the fewest attributes that single out the target.
  game:
    means: >-
      One scene with one of its objects as the target, which a speaker describes for a listener to
      find.
  IBR:
    means: >-
      Iterated best response (Franke and Jäger, 2014). A speaker who always picks a description that
      serves the listener best, however long it is.
  identifying:
    found_by: identifying|identify
    means: True of the target and of no other object.
  Incremental Algorithm:
    means: >-
      A rule that goes through the attributes in a fixed order, and keeps each one that rules out
      another object.
  incremental RSA:
    means: RSA that chooses one word at a time, for what the words so far tell the listener.
  judge:
    means: A language model that is asked whether a description is true of an object.
  lapse:
    means: The share of the time that a fitted speaker is taken to choose at random.
  length only:
    found_by: length[- ]only|only length
    means: A control speaker who prefers short descriptions, whether or not they are true.
  listener success:
    means: The chance that a listener who takes the description at its word picks the target.
  literal:
    means: >-
      A literal speaker says something true and prefers it short, with no thought for the listener.
      A literal listener picks any object that the description is true of.
  logic utterances:
    found_by: logic
    means: >-
      Descriptions built by rule, one for each combination of features that some object in the scene
      has, such as "a red chair" and "a large red thing".
  MASI:
    means: >-
      Measuring agreement on set-valued items. The overlap between the attributes of two
      descriptions, from 0 to 1, with less credit for a partial match than Dice gives.
  meaning function:
    found_by: meaning
    means: >-
      What decides whether a description is true of an object, either a rule that reads its words or
      a prompted model.
  needed and redundant:
    found_by: needed|redundant
    means: >-
      An attribute is needed if the listener cannot find the target without it, and redundant if
      they can.
  other target:
    found_by: other target|another target
    means: >-
      A control made of the model's own probabilities when it is asked about a different object in
      the scene.
  over-specified:
    found_by: over-?specifie[sd]|specification
    means: Singles out the target, but names an attribute that could be left out.
  PCC:
    means: >-
      Pearson's correlation coefficient, here between two speakers' probabilities for the same
      descriptions. 1 is full agreement, 0 is none, and −1 is the reverse.
  pooled:
    means: Computed once over the descriptions of all games together, and not game by game.
  pragmatics:
    found_by: pragmatic(?:s|ally)?
    means: Choosing words to suit the listener and the situation, beyond saying something true.
  renormalised:
    found_by: (?:re)?normalis(?:ed|ing)
    means: Rescaled so that the probabilities of the scored descriptions add up to 1.
  reranked:
    found_by: rerank(?:s|ed|ing)?
    means: >-
      The model's own descriptions, weighted again by how likely a listener is to find the target
      from each.
  RSA:
    means: >-
      The Rational Speech Act model (Goodman and Frank, 2016). Its speaker imagines a listener, and
      prefers short descriptions that would lead that listener to the target.
  rung:
    found_by: rungs?|ladder
    means: One level of difficulty in the ladder of scenes, which runs from easy to hard.
  scene:
    means: A set of objects, given to the model as a list.
  sensitivity:
    means: >-
      How much more often a speaker mentions an attribute when the listener needs it than when they
      do not. 0 is no change, and 1 is always against never.
  split-half:
    means: >-
      From comparing two random halves of the participants. It shows how well any speaker could
      agree with this many people.
  SRCC:
    means: >-
      Spearman's rank correlation coefficient. How far two speakers put descriptions in the same
      order, from −1 to 1.
  target:
    means: The object that the speaker must describe.
  top-k:
    means: The model's own likeliest descriptions, found by a search through what it might write.
  typicality:
    means: How good an example of a word an object is. A blue banana is an atypical banana.
  under-specified:
    found_by: under-?specifie[sd]|specification
    means: True of the target, but also of another object, so the listener cannot be sure.
  utterance:
    means: One description that a speaker could give.
  word-counting speaker:
    found_by: word[- ]counting
    means: >-
      A control that mentions whichever of the target's words are rare in the list, without looking
      at which object has them.
  word-matched:
    means: >-
      Two scenes that hold exactly the same words, arranged differently, so that counting words
      cannot tell them apart.
  σ:
    means: The standard deviation, which says how much a value varies from game to game.

papers:
  - found_by: Degen
    citation: >-
      Judith Degen, Robert D. Hawkins, Caroline Graf, Elisa Kreiss and Noah D. Goodman (2020). When
      redundancy is useful: A Bayesian approach to "overinformative" referring expressions.
      Psychological Review, 127(4), 591–621.
  - found_by: Franke and Jäger
    citation: >-
      Michael Franke and Gerhard Jäger (2014). Pragmatic back-and-forth reasoning. In Pragmatics,
      Semantics and the Case of Scalar Implicatures, 170–200. Springer.
  - found_by: Goodman and Frank
    citation: >-
      Noah D. Goodman and Michael C. Frank (2016). Pragmatic language interpretation as
      probabilistic inference. Trends in Cognitive Sciences, 20(11), 818–829.
  - found_by: Jian|the thesis
    citation: >-
      Mingyue Jian (2024). Analysing the Communicative Effectiveness of Large Language Models under
      the Rational Speech Act Framework. MSc thesis, School of Informatics, University of Edinburgh.
  - found_by: van Deemter|TUNA
    citation: >-
      Kees van Deemter, Ielka van der Sluis and Albert Gatt (2006). Building a semantically
      transparent corpus for the generation of referring expressions. Proceedings of the Fourth
      International Natural Language Generation Conference, 130–132.
