# TUNA's furniture. `synonyms` are those of Jian (2024), Table A.1.
# The `everyday` wording is model-written.
name: furniture
position: [x-dimension, y-dimension]
ignore: [red border, red box, red frame, red square, red outline, red rectangle, white background]
preference: [colour, orientation, size]
attributes:
  size:
    place: before
    wording: {large: large, small: small}
    synonyms:
      large: [big]
      small: [tiny, little]
    everyday:
      large: [larger, largest, bigger, biggest, huge, giant, oversized, full size, full sized]
      small: [smaller, smallest, tinier, tiniest, littler, littlest, mini, miniature, compact]
  colour:
    place: before
    wording: {blue: blue, red: red, green: green, grey: grey}
    synonyms:
      grey: [gray]
    everyday:
      blue: [bluish, navy, purple, violet, indigo]
      red: [reddish, crimson, scarlet, maroon, burgundy]
      green: [greenish, lime, emerald]
      grey: [greyish, grayish, silver, white, black, charcoal, colourless, colorless]
  type:
    place: noun
    wording: {chair: chair, sofa: sofa, desk: desk, fan: fan}
    synonyms:
      desk: [table]
    everyday:
      chair: [armchair, desk chair, stool]
      sofa: [couch, settee, loveseat, love seat, divan]
      desk: [dresser, bureau, cabinet, chest of drawers]
      fan: [ventilator, desk fan, table fan]
  orientation:
    place: after
    wording:
      left: facing to the left
      right: facing to the right
      front: facing forwards
      back: facing backwards
    synonyms:
      front: [forward, forwards, facing upwards]
      back: [backward, backwards, opposite direction, facing the wall, away]
    everyday:
      left: [leftward, leftwards,
             sideways, side view, side on, from the side, to the side, in profile]
      right: [rightward, rightwards,
              sideways, side view, side on, from the side, to the side, in profile]
      front: [frontal, frontward, frontwards, face on, head on, straight on, straight ahead,
              facing me, facing us, facing you, faces me, faces us, faces you, facing straight,
              towards me, towards us, towards you, toward me, toward us, toward you,
              facing the viewer, towards the viewer, toward the viewer, facing the camera]
      back: [rear, rearward, from behind, reversed, turned around]
