"""The versions of the code behind stored work.

A version is part of the keys of that work, so only a new version makes the work be done again.

Version 0.1.0 put hashes of its source files into those keys. The hashes below are frozen as the
first version, and say nothing of today's files. When a change alters what some code computes, set
that code's version to 2, then 3, and so on. tests/release/ fails if such a change leaves the
version as it is.
"""

# Settings that are newer than version 0.1.0, with the value that a stamp without them stands for
ADDED_SETTINGS = {
    "encoding": None,
    "corpus.attributes": None,
    "grounding.perplexity": "response",
    # The hash of data/empty/responses.csv
    "responses.path": "7bba2c073b3a5158a7a0a0edf47b0ad2b25a7aead1384985fb3c0cbe48796e48",
    # The hash of data/empty/choices.csv
    "choices.answers": "59f55c84d70874f92df7168d6f501c643d1ad20996b28bc7b4955440469768dd",
}

# A stamp has one hash of all prompts, which version 0.1.0 wrote out in this order.
PROMPT_ORDER = (
    "choice next_turn speaker listener judge judge_item judge_shots dialogue flowers perspective"
).split()

TRAINING = 1  # of every training: the loop, the optimisers, the networks and the losses

# The version of the code that makes and draws 3D scenes
SCENES: object = [
    "d4f0789df68e794ef54c321e05e377eca8e3ed8441a670dc09724d75a215c600",
    "c83f759f1d23f63e4bd97be42e07fe3792e39a1841e3cd7526001b540f2921cd",
    "cfe3010c7e662f8783e819aae45fcc805ef1dc9926ba8794e05ecde355325acd",
    "5a51eb2e86769e30bf8054dfc470d6366869b8c00708554087a266010c0bcbda",
    "ad823799a620ffa6862aa9dd7c335a99175d6020bcddce8f8404291c6684ae28",
    "fa73d2650590d908cd84736eaf6cf16fab1b87ed8c334feb086b9dfa922645ab",
    "380a12f85c43d213fff86304017178dee71eee5370ce54e4508d09924034aaba",
    "01cb9f5ead6df59d2976d2f89b4f5e4160edcd265fe657e558e472933c2ec071",
    "b5af0219e0402de8aca04480878afd0c838569baa6c7462b4ca0120f40e1e42e",
    "83e152fe959a40a88718f299cc4f9e71dd760f99537402f02d2bef6706b5d8fa",
]

# The version of the players that the adversary trains against
OPPONENTS: object = [
    "00b4f6ce282f68892664cd11dca3974ec82ad1afd6529235527651efc3f334c5",
    "7ebf8f8f51740cd27d388620c66961f91f62049c478f7922af61cfeffef1ef6c",
    "e2611bee7023f1932751d607d2902f4533e9400868750ee8bf6d517f60f965fe",
    "2670bbc3812188f72af332ca45d2e666db5da330a6f7053ababf2496fecff0fd",
    "c8062a51be20c03156181ea9ece0c8f58a75bc8fbe94c208c8be7e2141212b05",
    "cef816a98bd9960bf1510e671bf81c9b0c4e695a515d5f059cb2ee40c9c16f8c",
]

_RELEASED_LOOP = [
    "89adb5699f5db61e53b83ee45d7ec797314d73ee101e37250a1acf87937508fe",
    "b9a6f99e762b3dbbda05167015359e8b353e09f4268ee5988ddb63b94c9f594a",
    "ae5e9abf3d9623590e9e47cd79b95725a47d4a3d9982ac2a6ca08a65cc38c713",
    "4605562df0d0206b28bbedf8029e805efd59434af7c277bccd6bf6c68d2b6412",
    "ed168c54f8697b2a99f1f84e07b96c716642be48694044a1a94643dfe6ed6b3d",
]
_RELEASED_LOSSES = {
    "dialogues": ["cb54c537910ecc7ebd297617dcdf15b649c955968043211bde531840a05908b5"],
    "pairs": ["688f7fec0ec26fa4afe4a01dac76c2ee7f4adeb91783f41ff126b5c47415e2f8"],
    "tagger": ["e75c1cacdebd54fbf796cb7c611476abf4edf989dd928060a844976916646046"],
    "speaker": [
        "2c8ac3d1b7f1f7d8dfd13030f8262bc94acf71f4e0ba9f1cbfff3b2d7e7d7ab4",
        "634e8c8316c1b9b2e4d10b1a6f2dc5d7ae9b006685f28acc370d41f537987690",
        "34ee9dac821707943049bf1401c1e6885b7795e5531708d32a04e2e0d62b88a4",
    ],
    "flowers": [
        "af296ab50ca3ca4a5f1acaccc400ae90c9391a92ca7b2862ad9b68bc54a3e262",
        "d8d0e7df8b6fb608c79fa0a1d4a89f8f7260baa5e8da96495deb1ce7322f4572",
        "2fcfa46cdf4f16c66b61cbca5b27f65e11810e979450e965b588333bef746bda",
        "a9871f2407491fe4cf62f7bc3718008cd3790160025e7d93c65d16b8d66d2cbc",
    ],
    "adversary": ["f9259ab0f12253460c7d5e9a0158b13af66f5dc36166ea24630cdbc598254163"],
}
# What version 0.1.0 put into a checkpoint's name, for each of its trainings
RELEASED_TRAININGS = [[*_RELEASED_LOOP, *loss] for loss in _RELEASED_LOSSES.values()]
