# This study's terms and papers. pipeline/report/glossary.yaml explains the format.
title: The flowers game
position: 3
terms:
  agent:
    means: >-
      A small neural network that learns the game from nothing. Its messages are numbers, and not
      words.
  deal:
    means: One trial's flowers, their values, and who can see which value.
  gradient ascent:
    means: Learning by many small changes, each in the direction that raises the expected points.
  individual and shared:
    found_by: individual|shared|payoffs?
    means: >-
      The two payoffs. Either each player keeps their own points, or each gets the group's mean.
  invalid move:
    means: A pick that does not name exactly one flower on the list.
  language and silent:
    found_by: (?:individual|shared|with) language|silent
    means: Whether the players can talk before they pick, or cannot.
  r:
    means: Pearson's correlation, from −1 to 1. At 0, the two measures do not rise or fall together.
  shuffled:
    means: >-
      With the messages of another round in place of the real ones. If points fall, the messages
      were of use.
  trial:
    means: One round, in which each player picks one flower. Its points are summed over the players.

papers:
  - found_by: Mankewitz
    citation: >-
      Jessica Mankewitz, Veronica Boyce, Brandon Waldon, Georgia Loukatou, Dhara Yu, Jesse Mu, Noah
      D. Goodman and Michael C. Frank (2021). Multi-party referential communication in complex
      strategic games. Stanford University.
