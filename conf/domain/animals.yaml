# Refines the wording of data/examples/animals.csv, and is a start for your own. Model-written.
default_noun: animal
attributes:
  size:
    synonyms: {small: [little], large: [big]}
  colour: {}
  type:
    synonyms: {dog: [puppy], rabbit: [bunny]}
  pattern:
    place: after
    wording: {spotted: with spots, striped: with stripes}
