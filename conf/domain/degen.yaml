# The objects of Degen et al. (2020), for the names in their files that are not plain words.
# The wording is model-written. It is singular, so that each noun can follow `a`.
name: degen
levels: [subtype, type, supertype]
attributes:
  size: {}
  colour: {}
  subtype:
    wording: {bedsidetable: bedside table, blackbear: black bear, campshirt: camp shirt,
              candycorn: piece of candy corn, chips: potato chip, coffeetable: coffee table,
              cookies: cookie, diningtable: dining table, discusfish: discus fish,
              dressshirt: dress shirt, firetruck: fire truck, germanshepherd: German Shepherd,
              gloves: pair of gloves, grasses: tuft of grass, grizzlybear: grizzly bear,
              gummybears: gummy bear, hawaiishirt: Hawaiian shirt, ivy: sprig of ivy,
              jellybeans: jelly bean, koalabear: koala, mnms: M&M, pandabear: panda,
              picnictable: picnic table, polarbear: polar bear, poloshirt: polo shirt,
              popcorn: bowl of popcorn, pottedplant: potted plant, pretzels: pretzel,
              rosemary: sprig of rosemary, sidetable: side table, skittles: Skittle,
              socks: pair of socks, sportscar: sports car, suv: SUV, tshirt: T-shirt}
  type:
    wording: {billiardball: billiard ball, coathanger: coat hanger, golfball: golf ball,
              hairdryer: hair dryer, weddingcake: wedding cake, yarn: ball of yarn}
  supertype:
    wording: {clothing: piece of clothing, furniture: piece of furniture}
forms:
  articles: [the, an, ""]
  words:
    subtype: {grizzlybear: [grizzly], gummybears: [gummy bears], jellybeans: [jelly beans],
              mnms: [M&Ms], pandabear: [panda bear], skittles: [Skittles], tshirt: [t-shirt]}
    type: {yarn: [yarn]}
    supertype: {clothing: [clothing], furniture: [furniture]}
