# This study's terms and papers. pipeline/report/glossary.yaml explains the format.
title: Reference across perspectives
position: 4
terms:
  adversary:
    found_by: adversary|adversarial
    means: >-
      A network that learns to place the balls where one speaker and listener will fail. Its
      placement is adversarial.
  ambiguity:
    found_by: ambiguity|ambiguous
    means: >-
      Words that fit several balls, or that name no point of view and mean a different ball from
      each.
  candidates:
    means: The three balls. As a strategy, placing the target among them, as in "the middle ball".
  contrastive:
    means: >-
      Learning from failures alone, by tying a description to the ball that was chosen more than to
      the target.
  egocentric player:
    found_by: egocentric
    means: A rule-based player who speaks and listens from its own point of view only.
  expression:
    means: >-
      An error in which the words do not place the ball, or are false in a way other than its
      position.
  geometric players:
    means: >-
      Players who follow rules, and are given the positions of what they see in place of a picture.
  imitation:
    means: Learning to give another speaker's descriptions.
  layout:
    means: One room, with the places of its speaker and listener.
  misunderstanding:
    means: An error in which the words were right and clear, and the listener misread them.
  modular speaker:
    found_by: modular
    means: >-
      A model that describes a ball by writing calls to a few fixed functions of perception and
      geometry.
  objective:
    found_by: objective|by (?:successes|positives|preference)
    means: >-
      What training rewards. With successes, only descriptions that worked. With positives, also
      failed ones, as descriptions of the ball that was chosen. With preference, failed ones also
      count against the target.
  out of context:
    means: An error in which the speaker named something that the listener cannot see.
  overlap:
    means: Of the balls' surface that either player sees, the share that both see.
  perspective:
    found_by: perspective
    means: >-
      As a player, a rule-based one who takes the other's point of view. As an error, words that
      take the speaker's own point of view, where the listener's differs.
  placement:
    means: How the balls were put in the room, either at random or so as to make the players fail.
  relative position:
    means: An error in which the words give the wrong position, such as left for right.
  relative yaw:
    found_by: yaw
    means: >-
      The angle between the directions that the two players face. 0° is the same way, and 180° is
      opposite ways.
  RSA player:
    found_by: RSA
    means: >-
      A rule-based speaker from the Rational Speech Act model (Goodman and Frank, 2016). It picks
      the phrase that best serves a listener who may take either point of view.
  small speaker:
    means: >-
      A small network that is given measurements of a scene, and says one phrase. It shows whether
      a way of learning can work.
  twin:
    means: The same room and players as a random scene, with the balls placed by the adversary.

papers:
  - found_by: Tang et al|Tang, Mao
    citation: >-
      Zineng Tang, Lingjun Mao and Alane Suhr (2024). Grounding language in multi-perspective
      referential communication. Proceedings of the 2024 Conference on Empirical Methods in Natural
      Language Processing, 19727–19741.
