# Words for data/examples/german.csv, as in `der kleine rote Stuhl`. Model-written.
# docs/languages.md explains the keys.
#
# The candidates are in the nominative. An adjective's ending depends on the article as well as on
# the gender, so each form is named after its ending.
default_noun: Ding
separator: " "
classes:
  masculine:
    nouns: [Stuhl, Tisch, Gegenstand]
    article: der
    form: e
    variants:
      - {article: ein, form: er}
      - {article: "", form: er}
      - {article: den, form: en}  # this and the next: the accusative
      - {article: einen, form: en}
  feminine:
    nouns: [Lampe, Kommode]
    article: die
    form: e
    variants:
      - {article: eine, form: e}
      - {article: "", form: e}
  neuter:
    nouns: [Sofa, Bett, Ding, Objekt]
    article: das
    form: e
    variants:
      - {article: ein, form: es}
      - {article: "", form: es}
attributes:
  größe:
    place: before
    wording:
      klein: {e: kleine, er: kleiner, es: kleines, en: kleinen}
      groß: {e: große, er: großer, es: großes, en: großen}
  farbe:
    place: before
    # The template serves any regular colour that a table adds.
    template: {e: "{value}e", er: "{value}er", es: "{value}es", en: "{value}en"}
    wording:
      rot: {e: rote, er: roter, es: rotes, en: roten}
      blau: {e: blaue, er: blauer, es: blaues, en: blauen}
      schwarz: {e: schwarze, er: schwarzer, es: schwarzes, en: schwarzen}
      weiß: {e: weiße, er: weißer, es: weißes, en: weißen}
  typ:
    place: noun
    wording: {Stuhl: Stuhl, Tisch: Tisch, Lampe: Lampe, Kommode: Kommode, Sofa: Sofa, Bett: Bett}
    synonyms: {Sofa: [Couch]}
ignore: [ist, dem]
forms:
  separators: [", ", " und "]
  nouns: [Gegenstand, Objekt, ""]
