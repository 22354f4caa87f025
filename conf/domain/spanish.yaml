# Words for data/examples/spanish.csv, as in `la silla roja pequeña`. Model-written.
# docs/languages.md explains the keys.
default_noun: objeto
separator: " "
classes:
  masculine:
    nouns: [sofá, armario, escritorio, objeto]
    article: el
    variants:
      - {article: un, without_noun: uno}
      - {article: ""}
  feminine:
    nouns: [silla, mesa, lámpara, cosa]
    article: la
    variants:
      - {article: una}
      - {article: ""}
attributes:
  tipo:
    place: noun
    wording: {silla: silla, mesa: mesa, lámpara: lámpara, sofá: sofá, armario: armario,
              escritorio: escritorio}
  color:
    place: after
    wording:
      rojo: {masculine: rojo, feminine: roja}
      negro: {masculine: negro, feminine: negra}
      blanco: {masculine: blanco, feminine: blanca}
      azul: azul
  tamaño:
    place: after
    wording:
      pequeño: {masculine: pequeño, feminine: pequeña}
      grande: grande
    synonyms:
      pequeño: [chico, chica]
      grande: [gran]
ignore: [que, es, de]
forms:
  separators: [" y ", ", "]
  nouns: [cosa, ""]
