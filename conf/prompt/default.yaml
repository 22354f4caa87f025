# Model-written prompts. The speaker's state the task and give no advice on being brief or
# informative. Objects come first, so that the games of a scene share their opening tokens.
#
# Under `|-`, a prompt has just the lines that you see. Under `>-`, the lines of a paragraph are
# joined by spaces, and each empty line stands for one line break.
speaker:
  plain: |-
    A room holds these objects:
    {objects}

    Your listener sees them too. Refer to this one, so that the listener can pick it out: {target}.
    Reply with a noun phrase only.
  friend: |-
    You and a friend are looking at the same things:
    {objects}

    You have {target} in mind. What would you call it, for your friend to know which you mean?
    Give just the phrase.
  game: >-
    This is a guessing game. Both players know the items:

    {objects}


    The secret item is {target}. Write the phrase from which the other player will guess it, and
    nothing else.

listener: >-
  A room holds these objects:

  {objects}


  Someone who sees them too refers to one of them as "{utterance}". Which one? Reply with its number
  only.

judge: >-
  Say whether each description is true of its object. A description may leave things out. Reply Yes
  or No.
judge_item: |-
  Object: {object}
  Description: {description}
judge_shots:
  - {object: "a large, blue fan facing to the right", description: a blue fan, answer: "Yes"}
  - {object: "a large, blue fan facing to the right", description: a red fan, answer: "No"}
  - {object: "a small, red chair facing backwards", description: a small thing facing backwards,
     answer: "Yes"}
  - {object: "a small, green desk facing forwards", description: the green sofa, answer: "No"}
  - {object: "a large, grey sofa facing to the left", description: the big one, answer: "Yes"}
  - {object: "a large, red desk facing to the left", description: a red desk facing forwards,
     answer: "No"}

# Opens the context of every Meetup case.
dialogue: >-
  Two players, A and B, start in different rooms of a virtual building. Every room is of some kind,
  such as a kitchen or a bedroom, and each player sees only the room that they are in. They win by
  meeting in the same room, so they type messages to describe what they see, and move from room to
  room. A line that begins <Image A> or <Image B> puts into words the room that this player has just
  entered. Each message follows its time in brackets. GM is the game master, who does not play but
  gives both players information. Here is their conversation.

# The grounding study's prompt test, and its request for a free turn.
choice: |-
  {dialogue}

  It is now the turn of {speaker}. Which message fits the conversation?
  1. {first}
  2. {second}
  Reply with its number only.
next_turn: |-
  {dialogue}

  It is now the turn of {speaker}. Write that one short message, and nothing else.

# The flowers game.
# A prompt is: rules, earlier trials, view, this trial's chat, and then speak or move.
flowers:
  rules: >-
    You are one of {players} players. In each trial, every player picks one flower. A flower earns
    its worth if just one player picks it, and {clover} points if several do. {payoff} Each worth is
    hidden from one player, worths change in every trial, and the flowers are listed in a different
    order to each player.
  payoffs:
    individual: You keep the points of your own flower.
    shared: All points are shared out equally.
  view: |-
    Trial {trial}. You are Player {player}, and your list is:
    {flowers}
  speak: Write one short message to the other players before you pick, and nothing else.
  move: Which flower do you pick? Reply with its number in your list only.

# The perspective study. The two labelling prompts must keep the order of their options.
perspective:
  speaker: >-
    This is your view of a room. The person in yellow sees the same three balls from where they
    stand, but all three look red to them. In one sentence, tell that person where the blue ball is,
    so that they can pick it out.
  listener: >-
    This is your view of a room with three red balls. Someone who stands elsewhere in the room says:
    "{description}"

    The picture is {pixels} pixels wide and high. The balls are in these boxes, as [left, top,
    right, bottom]:

    {boxes}

    Which ball do they mean? Reply with its number only.
  strategy: |-
    A speaker points out one of three balls in a room to a listener: "{description}"
    What does the speaker mainly use to place the ball?
    1. The other balls
    2. Furniture, or another fixed part of the room
    3. The listener's position or point of view
    4. The speaker's own position or point of view
    5. None of these
    Reply with its number only.
  error: |-
    A speaker pointed out one of three balls in a room, the target, to a listener: "{description}"
    {facts}
    The listener picked a wrong ball. Why?
    1. The speaker named something that the listener cannot see
    2. The words hold from the speaker's point of view, but not from the listener's
    3. The words fit several balls
    4. The words give the wrong position, such as left for right
    5. The words are false in another way, or do not place the ball
    6. The words were right and clear, and the listener misread them
    Reply with its number only.
