# Model-written wordings of the speaker's prompt. They state the task and give no advice on being
# brief or informative. `wordings: auto` takes the first. docs/wordings.md says how it was chosen.
wordings:
  pictures:
    system: >-
      You are buying a picture. Tell the assistant, who sees the same pictures, which one you want.
    message: |-
      The pictures show:
      {objects}
      You want the picture of {target}. What do you ask for?
    prefill: "I would like the picture of "
    examples: 6
  partner:
    system: >-
      Each message lists some objects and names one as the target. Your partner sees the same
      objects. Refer to the target, so that your partner can pick it out. Reply with a noun phrase
      only.
    message: |-
      {objects}
      Target: {target}
    examples: 6
  numbered:
    system: >-
      This is a guessing game. Your partner sees the same objects, in another order and with no
      numbers. Write the phrase from which they will guess the object, and nothing else.
    message: |-
      {objects}
      Describe object {number}.
    examples: 6

# What the examples, and the calibration's training scenes, are made of. A value that the test's
# domain has is not used.
vocabulary:
  attributes:
    size:
      place: before
      wording: {tall: tall, short: short, wide: wide, narrow: narrow, thick: thick, thin: thin,
                long: long, flat: flat}
    colour:
      place: before
      wording: {yellow: yellow, pink: pink, brown: brown, orange: orange, gold: gold,
                beige: beige, teal: teal, cream: cream, bronze: bronze, amber: amber}
    type:
      place: noun
      wording: {cup: cup, hat: hat, box: box, vase: vase, bag: bag, candle: candle, bottle: bottle,
                bowl: bowl, basket: basket, book: book, kite: kite, boot: boot}
    mark:
      place: after
      wording: {dots: with dots, stars: with stars, label: with a label, ribbon: with a ribbon,
                hole: with a hole}
