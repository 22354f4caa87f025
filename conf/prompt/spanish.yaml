# Model-written Spanish prompts for the reference game. The speaker's state the task and give no
# advice on being brief or informative. The judge is always scored on the words Yes and No.
speaker:
  plain: |-
    En una habitación están estos objetos:
    {objects}

    Tu oyente también los ve. Refiérete a este para que pueda identificarlo: {target}.
    Responde solo con un sintagma nominal.
  friend: |-
    Un amigo y tú estáis mirando las mismas cosas:
    {objects}

    Tienes en mente {target}. ¿Qué dirías para que tu amigo sepa a qué te refieres?
    Escribe solo la expresión.
  game: |-
    Este es un juego de adivinanzas. Los dos jugadores conocen los objetos:
    {objects}

    El objeto secreto es {target}.
    Escribe la expresión con la que el otro jugador lo adivinará, y nada más.

listener: |-
  En una habitación están estos objetos:
  {objects}

  Alguien que también los ve se refiere a uno de ellos como «{utterance}». ¿Cuál es?
  Responde solo con su número.

judge: >-
  Di si cada descripción es cierta de su objeto. Una descripción puede omitir detalles. Responde Yes
  (sí) o No.
judge_item: |-
  Objeto: {object}
  Descripción: {description}
judge_shots:
  - {object: la lámpara azul grande, description: la lámpara azul, answer: "Yes"}
  - {object: la lámpara azul grande, description: la lámpara roja, answer: "No"}
  - {object: la silla roja pequeña, description: el objeto pequeño, answer: "Yes"}
  - {object: el armario negro pequeño, description: el sofá negro, answer: "No"}
  - {object: el sofá blanco grande, description: el grande, answer: "Yes"}
  - {object: la mesa roja grande, description: la mesa roja pequeña, answer: "No"}
