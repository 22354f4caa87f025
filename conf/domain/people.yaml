# TUNA's people. The wording is model-written.
name: people
default_noun: person
max_attributes: 3
position: [x-dimension, y-dimension]
ignore: [red border, red box, red frame, dark background, light background]
preference: [hasGlasses, hasBeard, hairColour, hasHair, age]
contrast: [age, hasGlasses, hasTie, orientation]
attributes:
  age:
    place: before
    wording: {young: young, old: old}
    everyday:
      young: [younger, youngest, youthful]
      old: [older, oldest, elderly, aged]
  hairColour:
    place: before
    optional: true
    wording: {dark: dark-haired, light: light-haired}
    everyday:
      dark: [black hair, black haired, brown hair, brown haired]
      light: [white hair, white haired, grey hair, grey haired, gray hair, gray haired, fair haired]
  type:
    place: noun
    wording: {person: man}
  hasBeard:
    place: after
    wording: {"1": with a beard, "0": without a beard}
    everyday: {"1": [beard, bearded], "0": [beardless, clean shaven]}
  hasGlasses:
    place: after
    wording: {"1": with glasses, "0": without glasses}
    everyday: {"1": [glasses, spectacles, bespectacled]}
  hasHair:
    place: after
    wording: {"1": with hair, "0": without hair}
    everyday: {"0": [bald, balding, no hair]}
  hasShirt:
    place: after
    wording: {"1": with a shirt, "0": without a shirt}
    everyday: {"1": [shirt]}
  hasSuit:
    place: after
    wording: {"1": with a suit, "0": without a suit}
    everyday: {"1": [suit, jacket]}
  hasTie:
    place: after
    wording: {"1": with a tie, "0": without a tie}
    everyday: {"1": [tie, necktie]}
  orientation:
    place: after
    wording: {front: facing forwards, left: facing to the left, right: facing to the right}
    everyday:
      front: [forward, facing me, facing the camera, looking at the camera]
