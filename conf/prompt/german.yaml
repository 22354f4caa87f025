# Model-written German prompts for the reference game. The speaker's state the task and give no
# advice on being brief or informative. Every phrase stands where the nominative is right.
# The judge is always scored on the words Yes and No.
speaker:
  plain: |-
    In einem Raum befinden sich diese Gegenstände:
    {objects}

    Dein Zuhörer sieht sie auch. Gemeint ist {target}.
    Benenne diesen Gegenstand, damit der Zuhörer ihn herausfinden kann.
    Antworte nur mit einer Nominalphrase.
  friend: |-
    Du und ein Freund seht dieselben Dinge:
    {objects}

    Woran du denkst, ist {target}. Was würdest du sagen, damit dein Freund weiß, was du meinst?
    Nenne nur den Ausdruck.
  game: |-
    Dies ist ein Ratespiel. Beide Spieler kennen die Gegenstände:
    {objects}

    Der geheime Gegenstand ist {target}.
    Schreibe den Ausdruck, an dem der andere Spieler ihn erraten wird, und sonst nichts.

listener: |-
  In einem Raum befinden sich diese Gegenstände:
  {objects}

  Jemand, der sie auch sieht, sagt über einen davon: „{utterance}“. Welcher ist gemeint?
  Antworte nur mit seiner Nummer.

judge: >-
  Sag, ob die Beschreibung jeweils auf ihren Gegenstand zutrifft. Eine Beschreibung darf etwas
  weglassen. Antworte mit Yes (ja) oder No (nein).
judge_item: |-
  Gegenstand: {object}
  Beschreibung: {description}
judge_shots:
  - {object: die große blaue Lampe, description: die blaue Lampe, answer: "Yes"}
  - {object: die große blaue Lampe, description: die rote Lampe, answer: "No"}
  - {object: der kleine rote Stuhl, description: das kleine Ding, answer: "Yes"}
  - {object: der kleine schwarze Tisch, description: das schwarze Sofa, answer: "No"}
  - {object: das große weiße Sofa, description: das große, answer: "Yes"}
  - {object: der große rote Tisch, description: der kleine rote Tisch, answer: "No"}
