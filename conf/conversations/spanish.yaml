# Model-written Spanish wordings. They state the task and give no advice on being brief or
# informative. No phrase follows `de` or `a`, which would have to merge with the article `el`.
wordings:
  pictures:
    system: >-
      Estás comprando una imagen. Dile al dependiente, que ve las mismas imágenes, cuál quieres.
    message: |-
      Las imágenes muestran:
      {objects}
      Quieres la imagen que muestra {target}. ¿Qué pides?
    prefill: "Quiero la imagen que muestra "
    examples: 6
  partner:
    system: >-
      Cada mensaje enumera unos objetos y señala uno como objetivo. Tu compañero ve los mismos
      objetos. Refiérete al objetivo para que tu compañero pueda identificarlo. Responde solo con un
      sintagma nominal.
    message: |-
      {objects}
      Objetivo: {target}
    examples: 6

calibration:
  system: Refiérete al objetivo.
  message: |-
    {objects}
    Objetivo: {target}

# What the examples are made of. A value that the test's domain has is not used.
vocabulary:
  default_noun: objeto
  separator: " "
  classes:
    masculine: {article: el, nouns: [vaso, sombrero, jarrón, bolso, libro, cuenco, objeto]}
    feminine: {article: la, nouns: [taza, caja, vela, botella, cesta, bota]}
  attributes:
    tipo:
      place: noun
      wording: {vaso: vaso, sombrero: sombrero, jarrón: jarrón, bolso: bolso, libro: libro,
                cuenco: cuenco, taza: taza, caja: caja, vela: vela, botella: botella, cesta: cesta,
                bota: bota}
    color:
      place: after
      wording:
        amarillo: {masculine: amarillo, feminine: amarilla}
        morado: {masculine: morado, feminine: morada}
        dorado: {masculine: dorado, feminine: dorada}
        plateado: {masculine: plateado, feminine: plateada}
        marrón: marrón
        gris: gris
        verde: verde
    tamaño:
      place: after
      wording:
        alto: {masculine: alto, feminine: alta}
        bajo: {masculine: bajo, feminine: baja}
        ancho: {masculine: ancho, feminine: ancha}
        estrecho: {masculine: estrecho, feminine: estrecha}
        grueso: {masculine: grueso, feminine: gruesa}
        largo: {masculine: largo, feminine: larga}
    adorno:
      place: after
      wording: {lunares: con lunares, estrellas: con estrellas, etiqueta: con etiqueta,
                lazo: con lazo}
