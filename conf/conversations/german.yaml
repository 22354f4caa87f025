# Model-written German wordings. They state the task and give no advice on being brief or
# informative. Every phrase, and the answer too, stands where the nominative is right.
wordings:
  pictures:
    system: >-
      Du kaufst ein Bild. Sag dem Verkäufer, der dieselben Bilder sieht, welches du möchtest.
    message: |-
      Auf den Bildern sind zu sehen:
      {objects}
      Du möchtest das Bild, auf dem {target} zu sehen ist. Was sagst du?
    prefill: "Auf dem Bild, das ich möchte, ist "
    examples: 6
  partner:
    system: >-
      Jede Nachricht zählt einige Gegenstände auf und nennt einen davon als Ziel. Dein Partner sieht
      dieselben Gegenstände. Benenne das Ziel, damit dein Partner es herausfinden kann. Antworte nur
      mit einer Nominalphrase.
    message: |-
      {objects}
      Ziel: {target}
    examples: 6

calibration:
  system: Benenne das Ziel.
  message: |-
    {objects}
    Ziel: {target}

# What the examples are made of. A value that the test's domain has is not used. After `der`, `die`
# and `das`, an adjective in the nominative has the same ending, so each needs only one wording.
vocabulary:
  default_noun: Ding
  separator: " "
  classes:
    masculine: {article: der, nouns: [Hut, Korb, Becher, Stiefel]}
    feminine: {article: die, nouns: [Tasse, Vase, Kerze, Flasche]}
    neuter: {article: das, nouns: [Buch, Glas, Kissen, Paket, Ding]}
  attributes:
    größe:
      place: before
      wording: {hoch: hohe, niedrig: niedrige, breit: breite, schmal: schmale, dick: dicke,
                dünn: dünne, lang: lange, flach: flache}
    farbe:
      place: before
      wording: {gelb: gelbe, braun: braune, golden: goldene, silbern: silberne, grau: graue,
                grün: grüne, violett: violette}
    typ:
      place: noun
      wording: {Hut: Hut, Korb: Korb, Becher: Becher, Stiefel: Stiefel, Tasse: Tasse, Vase: Vase,
                Kerze: Kerze, Flasche: Flasche, Buch: Buch, Glas: Glas, Kissen: Kissen,
                Paket: Paket}
    verzierung:
      place: after
      wording: {punkte: mit Punkten, sterne: mit Sternen, etikett: mit Etikett,
                schleife: mit Schleife}
